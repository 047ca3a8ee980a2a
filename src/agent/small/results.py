"""What tools returned, as values for code and as prose for the model, which misreads JSON and cannot count."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

from ...formats.text import cut
from ...memory.language.words import content_terms
from ...runs.run import Step
from ...settings.validation import is_number
from .verbs import ASKING, name_words

_LONGEST_RESULT = 1000  # characters: ten seconds of reading on two cores

Row = dict[str, Any]


def value_of(step: Step) -> Any:
    if isinstance(step.value, str) and step.value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(step.value)
    return step.value


def rows(value: Any) -> Iterator[Row]:
    """Every record in `value`, at any depth, with its plain fields."""
    if isinstance(value, dict):
        yield {key: item for key, item in value.items() if not isinstance(item, dict | list)}
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from rows(item)


def as_prose(steps: Sequence[Step], question: str) -> str:
    return "\n".join(_result(step, set(content_terms(question))) for step in steps if step.ok)


def _result(step: Step, asked: set[str]) -> str:
    value = value_of(step)
    if isinstance(value, str) and (len(value) > _LONGEST_RESULT or "\n\n" in value or "query" in step.args):
        return _best_passages(value, asked)
    name = " ".join(word for word in name_words(step.tool) if word not in ASKING or word == "list")
    about = ", ".join(map(str, step.args.values()))
    title = f"{name.removeprefix('list ').capitalize()}{f' of {about}' * bool(about)}"
    return cut(f"{title}{_counts(value, asked)}: {as_words(value, asked)}.", _LONGEST_RESULT)


def as_words(value: Any, asked: set[str]) -> str:
    if isinstance(value, dict):
        return ", ".join(_field(key, item, asked) for key, item in value.items())
    if isinstance(value, list):
        texts = [as_words(item, asked) for item in value]
        if sum(map(len, texts)) > _LONGEST_RESULT:  # those that are asked about must survive the cut
            texts.sort(key=lambda text: -len(asked.intersection(content_terms(text))))
        return ("; " if any(rows(value)) else ", ").join(texts) or "none"
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else "none" if value is None else str(value)


def _field(key: str, value: Any, asked: set[str]) -> str:
    name = " ".join(name_words(key)) or key
    if isinstance(value, bool):
        return "not " * (not value) + name.removeprefix("is ")
    return f"{name}{_counts(value, asked)} is {as_words(value, asked)}"


def _counts(value: Any, asked: set[str]) -> str:
    """A list's length, and the sums that the question may want."""
    if not isinstance(value, list):
        return ""
    fields = [(key, item) for row in value if isinstance(row, dict) for key, item in row.items()]
    sums: Counter[str] = Counter()
    for key, item in fields if asked & {"total", "sum", "altogeth", "much"} else ():
        sums.update({key: item} if is_number(item) and name_words(key)[-1:] != ["id"] else {})
    notes = [f"total {key} {round(total, 6)}" for key, total in sums.items()]
    return f" ({'; '.join([f'{len(value)} in all', *notes])})"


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
