"""A line under `Examples:`, which is a wording of a goal with its values marked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from ...errors import InputError, did_you_mean
from .parameters import Parameter, Value

_MARK = re.compile(r"\[([^\[\]]*)\]\( *([^\W\d]\w*) *(?:=((?:[^()]|\([^()]*\))*))?\)")
# Backslashes are special only before a bracket, so that a path can be written as it is.
_BEFORE_BRACKET = re.compile(r"(?<!\\)(\\+)([\[\]])")
_STAND_INS = {"[": "\ud800", "]": "\ud801"}  # source cannot hold these, so they are free to hide escaped brackets
_BRACKETS = str.maketrans({hidden: bracket for bracket, hidden in _STAND_INS.items()})
_ANY_DAY = date(2024, 6, 15)  # whether a text is a date does not rest on the day, if it is in a leap year


@dataclass(frozen=True)
class Mark:
    text: str
    parameter: str
    meaning: Value = None
    """What the text stands for, where the example says so."""


@dataclass(frozen=True)
class Example:
    words: tuple[str, ...]
    """The text before each mark, and after the last."""
    marks: tuple[Mark, ...]

    @property
    def goal(self) -> str:
        return "".join(words + mark.text for words, mark in zip(self.words, self.marks, strict=False)) + self.words[-1]

    @property
    def line(self) -> str:
        """As it is written in a docstring."""
        pieces = []
        for words, mark in zip(self.words, self.marks, strict=False):
            meaning = "" if mark.meaning is None else f"={mark.meaning}"
            pieces.append(f"{_escaped(words)}[{_escaped(mark.text)}]({mark.parameter}{meaning})")
        return "".join(pieces) + _escaped(self.words[-1], before_bracket=False)


def read_example(line: str, parameters: Mapping[str, Parameter]) -> Example:
    pieces = _MARK.split(_BEFORE_BRACKET.sub(_hide_escaped, line.strip()))
    marks = [
        _mark(text.translate(_BRACKETS), name, meaning, parameters)
        for text, name, meaning in zip(pieces[1::4], pieces[2::4], pieces[3::4], strict=True)
    ]
    marked = {mark.parameter for mark in marks}
    if missing := [name for name, parameter in parameters.items() if parameter.required and name not in marked]:
        raise InputError(f"the example gives no {missing[0]}. Mark it as [text]({missing[0]}), or give it a default.")
    return Example(tuple(words.translate(_BRACKETS) for words in pieces[::4]), tuple(marks))


def _mark(text: str, name: str, meaning: str | None, parameters: Mapping[str, Parameter]) -> Mark:
    if name not in parameters:
        raise InputError(f"the example marks {name!r}, which is not a parameter.{did_you_mean(name, parameters)}")
    if not text.strip():
        raise InputError(f"the example marks no text as {name}.")
    parameter = parameters[name]
    if parameter.is_data:
        raise InputError(f"{name} is {parameter.expected}, which no wording can give. Leave the example out.")
    if meaning is not None:
        meaning = meaning.translate(_BRACKETS).strip()
        is_quoted = len(meaning) > 1 and meaning[0] == meaning[-1] and meaning[0] in "'\""
        return Mark(text, name, parameter.check(meaning[1:-1] if is_quoted else meaning))
    if not parameter.readings(text, _ANY_DAY) and not _names_its_weekday(parameter, text):
        raise InputError(
            f"{text!r} does not read as {parameter.expected}. Mark only the value, "
            f"or say what it stands for: [{text}]({name}=...)."
        )
    return Mark(text, name)


def _names_its_weekday(parameter: Parameter, text: str) -> bool:
    """ "Friday, May 3" is a date only in some years."""
    return parameter.kind == "date" and any(parameter.readings(text, date(year, 6, 15)) for year in range(2025, 2037))


def _hide_escaped(found: re.Match[str]) -> str:
    pairs, odd = divmod(len(found[1]), 2)
    return "\\" * pairs + (_STAND_INS[found[2]] if odd else found[2])


def _escaped(text: str, before_bracket: bool = True) -> str:
    text = re.sub(r"(?<!\\)(\\*)([\[\]])", r"\1\1\\\2", re.sub(r"\r\n?|\n", r"\\n", text))
    backslashes = text[len(text.rstrip("\\")) :]
    return text + backslashes if before_bracket else text
