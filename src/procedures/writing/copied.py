"""Tool output and inputs are data: none of it may end up in a procedure's code, as a constant or as an instruction."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..runtime.answers import leaves
from ..runtime.dry_run import ASK_MODEL
from ..source.program import Program, parse
from ..store.recording import Recording

_WORD = re.compile(r"[\w@]+(?:(?:[.+-]|://|/)[\w@]+)*")
_IDENTIFIER = re.compile(r".*(@\w|://|\d{5}|[^\W\d]-?\d{3}|[a-z]{2}\.[a-z]{2}).*")  # an address, an id or a host
_FIGURE = re.compile(r"[\d.-]+")  # a number or a date
_CODE = re.compile(r"\W?[a-z]+\W?\d{2,}")
_PHRASE_WORDS = 6
_SHORTEST = 4
_TELLING_DIGITS = 5


def copied_data(program: Program, recordings: Sequence[Recording], vouched: Iterable[str]) -> str | None:
    """Something in the source that only a result or an input said. `vouched` is what the user and the schemas say.

    A word that the code compares with, such as a status, is no such thing. Nor is one that a case's labels give.
    """
    data = {leaf.casefold() for run in recordings for leaf in _data(run)}
    said = "\n".join(data)
    labels = [text for run in recordings for text in _labels(run) if _is_word(text)]
    allowed = "\n".join([*vouched, *labels, *(run.goal for run in recordings)]).casefold()
    allowed += re.sub(r"(?<=\d)[,.' ](?=\d{3})", "", allowed)  # 12,345 is 12345 in code
    constants = [
        str(node.value).casefold()
        for node in ast.walk(parse(program.source))
        if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float)
    ]
    comments = re.findall(r"#(.*)", program.source.casefold())
    acted_on = {leaf.casefold() for run in recordings for call in run.side_effects for leaf in leaves(call.args)}
    words = [word for text in constants + comments for word in _WORD.findall(text)]
    figures = {word for word in _WORD.findall(said) if _is_telling_figure(word)}
    suspects = [text for text in constants if len(text) >= _SHORTEST and text in acted_on and text in data]
    suspects += [word for word in words if word in figures or (_IDENTIFIER.match(word) and not _FIGURE.fullmatch(word))]
    suspects += sorted(_codes_of_one_input(recordings).intersection(constants))
    if found := next((text for text in suspects if text in said and text not in allowed), None):
        return found
    return min(_phrases(constants + comments) & _phrases(data) - _phrases([allowed]), default=None)


def _data(recording: Recording) -> Iterator[str]:
    """A model's reply is left out: it says what the code's own schema offers, or repeats other data."""
    if recording.labels:
        yield from leaves(recording.input)
    for call in recording.calls:
        if call.tool != ASK_MODEL and (call.ok or not recording.labels):  # code tells an error by its message
            yield from leaves(call.result)


def _codes_of_one_input(recordings: Sequence[Recording]) -> set[str]:
    """A short code is a category if it recurs, and otherwise a way to tell one case from the others."""
    times = Counter(leaf for run in recordings if run.labels for leaf in {*map(str.casefold, leaves(run.input))})
    return {leaf for leaf, count in times.items() if count == 1 and _CODE.fullmatch(leaf)}


def _labels(recording: Recording) -> Iterator[str]:
    if recording.labels and recording.confirmed:
        yield from leaves([recording.labels.output, *(args for _, args in recording.labels.effects or ())])


def _is_word(text: str) -> bool:
    words = _WORD.findall(text.casefold())
    return not any(_IDENTIFIER.match(word) or _CODE.fullmatch(word) or _is_telling_figure(word) for word in words)


def _is_telling_figure(word: str) -> bool:
    """A round number may be anybody's."""
    digits = re.sub(r"\D", "", word)
    is_round = len(digits.strip("0")) <= 1
    return bool(_FIGURE.fullmatch(word)) and len(digits) >= _TELLING_DIGITS and not is_round


def _phrases(texts: Iterable[str]) -> set[str]:
    found = set()
    for words in map(_WORD.findall, texts):
        found |= {" ".join(words[n : n + _PHRASE_WORDS]) for n in range(len(words) - _PHRASE_WORDS + 1)}
    return found
