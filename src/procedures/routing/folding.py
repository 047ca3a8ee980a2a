"""Text with its case, spacing and kinds of quotation marks evened out, and the way back to what was written."""

import re
from functools import cached_property

LINE_BREAK = "\\n"
QUOTES = ("'‘’‚", '"“”„', "`", "«»")
"""The marks of one kind close each other."""
FINAL_PUNCTUATION = ".?!…。？！ "

_ALIKE = str.maketrans(dict.fromkeys("".join(QUOTES), "'") | {"ς": "σ", "‐": "-", "‑": "-"})
_GAP = r"\s\u200b\ufeff"


def fold(text: str) -> str:
    """Each character's plain form, in its place."""
    lower = text.lower()
    return (lower if len(lower) == len(text) else "".join(each.lower()[0] for each in text)).translate(_ALIKE)


class Folded:
    """`text` keeps a space only between two words, and `places` says where each character was in `written`."""

    def __init__(self, written: str, *, escapes: bool = False) -> None:
        self.written = written
        self._runs: list[tuple[int, str]] = []
        last = ""
        for run in re.finditer(f"[^{_GAP}]+", fold(written.replace(LINE_BREAK, "  ") if escapes else written)):
            if last.isalnum() and run[0][0].isalnum():
                self._runs.append((run.start() - 1, " "))
            self._runs.append((run.start(), run[0]))
            last = run[0][-1]
        self.text = "".join(run for _, run in self._runs)

    @cached_property
    def places(self) -> list[int]:
        return [start + offset for start, run in self._runs for offset in range(len(run))]

    def between(self, start: int, end: int) -> str:
        """What was written between two places of `text`, with single spaces."""
        first, last = start + (self.text[start] == " "), end - 1 - (self.text[end - 1] == " ")
        return " ".join(self.written[self.places[first] : self.places[last] + 1].split())


def splits_a_word(text: str, place: int) -> bool:
    """Whether `place` is inside a word or a number."""
    before, after = text[max(0, place - 2) : place], text[place : place + 2]
    if before[-1:].isalnum() and after[:1].isalnum():
        return True
    return any(re.fullmatch(r"\d[.,:]\d", around) for around in (before + after[:1], before[-1:] + after))
