"""Whether an answer holds the expected text. A run keeps only a hash of it, so it is never in the agent's store."""

import re

from ..formats.text import digest

_LETTER = re.compile(r"[^\W\u3040-\u9fff]")  # Chinese and Japanese have no spaces to part words by
_SIGN_OR_POINT = re.compile(r"(?<![\w.%])(-[$€£¥]?|\.)$")  # in "3-5" and "A-5" it is a hyphen


def seal(expect: str) -> str:
    text = _plain(expect)
    return f"{len(text)}:{digest(text, length=32)}"


def meets(answer: str, sealed: str) -> bool:
    """As whole words, ignoring case. "5" is in none of "15", "5.5", ".5" and "-5"."""
    text, length = _plain(answer), int(sealed.partition(":")[0])
    starts = (
        start
        for start in range(len(text) - length + 1)
        if _is_edge(text, start) and _is_edge(text, start + length) and not _drops_sign(text, start)
    )
    return any(f"{length}:{digest(text[start : start + length], length=32)}" == sealed for start in starts)


def contains(answer: str, expect: str) -> bool:
    return meets(answer, seal(expect))


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("\u2212", "-").replace("\u2013", "-").split())


def _drops_sign(text: str, start: int) -> bool:
    is_number = re.match(r"[$€£¥]?\d", text[start : start + 2])
    return bool(is_number and _SIGN_OR_POINT.search(text, max(0, start - 2), start))


def _is_edge(text: str, place: int) -> bool:
    before, after = text[max(0, place - 2) : place], text[place : place + 20]
    splits_word = _LETTER.match(before[-1:]) and _LETTER.match(after)
    splits_number = re.fullmatch(r"\d[.,]", before) and after[:1].isdigit()
    drops_digits = before[-1:].isdigit() and re.match(r",\d|\.\d*[1-9]", after)
    return not (splits_word or splits_number or drops_digits)
