"""Whether an answer holds the expected text. Workers get only a hash of it, so it is never in the agent's store."""

import re

from ...formats.text import digest

_LETTER = re.compile(r"[^\W\u3040-\u9fff]")  # Chinese and Japanese have no spaces to part words by


def seal(expect: str) -> str:
    text = _plain(expect)
    return f"{len(text)}:{digest(text, length=32)}"


def meets(answer: str, sealed: str) -> bool:
    """As whole words, ignoring case. "5" is in neither "15" nor "5.5"."""
    text, length = _plain(answer), int(sealed.partition(":")[0])
    starts = (
        start for start in range(len(text) - length + 1) if _is_edge(text, start) and _is_edge(text, start + length)
    )
    return any(f"{length}:{digest(text[start : start + length], length=32)}" == sealed for start in starts)


def contains(answer: str, expect: str) -> bool:
    return meets(answer, seal(expect))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _is_edge(text: str, place: int) -> bool:
    before, after = text[max(0, place - 2) : place], text[place : place + 20]
    splits_word = _LETTER.match(before[-1:]) and _LETTER.match(after)
    splits_number = re.fullmatch(r"\d[.,]", before) and after[:1].isdigit()
    drops_digits = before[-1:].isdigit() and re.match(r",\d|\.\d*[1-9]", after)
    return not (splits_word or splits_number or drops_digits)
