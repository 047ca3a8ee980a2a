"""Whether a program's answer is the one that a run gave, though a model put that one in words of its own."""

import re
from collections.abc import Iterator

from pydantic import JsonValue

from ..store.recording import Recording

_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?!\w)")
_VERDICT = re.compile(r"\W*(yes|no)\b(?!\s+\w)")
_LONGEST_VALUE = 200
_FEW_WORDS = 3


def agree(answer: str, recording: Recording) -> bool:
    """One answer may say more than the other, but not something else."""
    ours, theirs = answer.casefold(), recording.answer.casefold()
    if ours.strip(" .") == theirs.strip(" ."):
        return True
    verdicts = [found[1] for found in map(_VERDICT.match, (ours, theirs)) if found]
    if len(verdicts) == 2:
        return verdicts[0] == verdicts[1]
    values = {leaf.casefold() for call in recording.calls for leaf in leaves(call.result)}
    given = _facts(recording.goal.casefold(), values)
    told, wanted = _facts(ours, values) - given, _facts(theirs, values) - given
    if not wanted:
        return len(theirs.split()) > _FEW_WORDS or _says(ours, theirs.strip(" ."))
    return bool(told) and (told <= wanted or wanted <= told)


def leaves(value: JsonValue) -> Iterator[str]:
    """Every text and number in a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _facts(text: str, values: set[str]) -> set[str | float]:
    """The numbers in a text, and the values of results that it names."""
    named = {v for v in values if 1 < len(v) <= _LONGEST_VALUE and not _NUMBER.fullmatch(v) and _says(text, v)}
    return {*named, *(round(float(number.replace(",", "")), 2) for number in _NUMBER.findall(text))}


def _says(text: str, value: str) -> bool:
    return value in text and bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text))
