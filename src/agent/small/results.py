"""What tools returned, as values for code and as prose for the model, which misreads JSON and cannot count."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ...formats.text import cut, json_or_text
from ...memory.language.words import content_terms
from ...runs.run import Step
from .offer import name_words

_LONGEST_RESULT = 1000  # characters: ten seconds of reading on two cores

Record = dict[str, Any]


@dataclass(frozen=True)
class Finding:
    """A result, or a run's input."""

    source: str
    about: str
    value: Any

    @classmethod
    def of(cls, step: Step) -> "Finding":
        value = step.value
        if isinstance(value, str) and value.startswith(("{", "[")):
            value = json_or_text(value)
        return cls(step.tool, ", ".join(map(str, step.args.values())), value)

    @property
    def rows(self) -> list[Record]:
        return [row for row in self.value if isinstance(row, dict)] if isinstance(self.value, list) else []

    def record(self, text: str) -> Record:
        """Its fields. Of a list, those of the one row that fits `text` best, or else the list itself as one field."""
        asked = set(content_terms(text)) - set(content_terms(self.about))
        fits = [len(asked.intersection(content_terms(str([*row.values()])))) for row in self.rows]
        best = max(fits, default=0)
        if best and fits.count(best) == 1:
            return self.rows[fits.index(best)]
        return self.value if isinstance(self.value, dict) else {self.source: self.value}


def findings_of(steps: Sequence[Step]) -> list[Finding]:
    return [Finding.of(step) for step in steps if step.ok]


def as_prose(findings: Sequence[Finding], question: str) -> str:
    return "\n".join(_prose(finding, set(content_terms(question))) for finding in findings)


def _prose(finding: Finding, asked: set[str]) -> str:
    value = finding.value
    if isinstance(value, str) and (len(value) > _LONGEST_RESULT or "\n" in value):
        return _best_passages(value, asked)
    title = " ".join(name_words(finding.source)).removeprefix("get ").capitalize()
    about = f" of {finding.about}" if finding.about else ""
    return cut(f"{title}{about}{_count(value)}: {_in_words(value, asked)}.", _LONGEST_RESULT)


def _in_words(value: Any, asked: set[str]) -> str:
    if isinstance(value, dict):
        return ", ".join(_field(key, item, asked) for key, item in value.items())
    if isinstance(value, list):
        texts = [_in_words(item, asked) for item in value]
        if sum(map(len, texts)) > _LONGEST_RESULT:  # those that are asked about must survive the cut
            texts.sort(key=lambda text: -len(asked.intersection(content_terms(text))))
        return ("; " if any(isinstance(item, dict) for item in value) else ", ").join(texts) or "none"
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else "none" if value is None else str(value)


def _field(key: str, value: Any, asked: set[str]) -> str:
    name = " ".join(name_words(key)) or key
    if isinstance(value, bool):
        return name if value else f"not {name}"
    return f"{name}{_count(value)} is {_in_words(value, asked)}"


def _count(value: Any) -> str:
    return f" ({len(value)} in all)" if isinstance(value, list) else ""


def _best_passages(text: str, asked: set[str]) -> str:
    """It takes its answer from any paragraph in sight, so it gets only those that fit best."""
    parts = text.split("\n\n")
    pieces = [piece for part in parts for piece in textwrap.wrap(part, _LONGEST_RESULT, replace_whitespace=False)]
    # A search has put its best first already, and a word or two in common should not undo that.
    merit = {piece: len(asked.intersection(content_terms(piece))) - min(place, 2) for place, piece in enumerate(pieces)}
    top = max(merit.values(), default=0)
    best = [piece for piece in merit if merit[piece] == top]
    sizes = accumulate(map(len, best))
    return "\n\n".join(piece for piece, size in zip(best, sizes, strict=True) if size <= _LONGEST_RESULT)
