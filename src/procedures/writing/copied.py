"""Tool output is data: none of it may end up in a procedure's code, as a constant or as an instruction."""

import ast
import re
from collections.abc import Iterable, Sequence

from ..runtime.answers import leaves
from ..source.program import Program, parse
from ..store.recording import Recording

_WORD = re.compile(r"[\w@]+(?:(?:[.+-]|://|/)[\w@]+)*")
_IDENTIFIER = re.compile(r".*(@\w|://|\d{5}|[^\W\d]-?\d{3}|[a-z]{2}\.[a-z]{2}).*")  # an address, an id or a host
_PHRASE_WORDS = 6
_SHORTEST = 4


def copied_output(program: Program, recordings: Sequence[Recording], vouched: Iterable[str]) -> str | None:
    """Something in the source that only a tool's result said. `vouched` is what the user and the schemas say.

    A label that the code compares with, such as a status, is no such thing.
    """
    results = {leaf.casefold() for run in recordings for call in run.calls for leaf in leaves(call.result)}
    output = "\n".join(results)
    allowed = "\n".join([*vouched, *(run.goal for run in recordings)]).casefold()
    constants = [
        str(node.value).casefold()
        for node in ast.walk(parse(program.source))
        if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float)
    ]
    comments = re.findall(r"#(.*)", program.source.casefold())
    acted_on = {leaf.casefold() for run in recordings for call in run.side_effects for leaf in leaves(call.args)}
    suspects = [text for text in constants if len(text) >= _SHORTEST and text in acted_on and text in results]
    suspects += [word for text in constants + comments for word in _WORD.findall(text) if _IDENTIFIER.match(word)]
    if found := next((text for text in suspects if text in output and text not in allowed), None):
        return found
    return min(_phrases(constants + comments) & _phrases(results) - _phrases([allowed]), default=None)


def _phrases(texts: Iterable[str]) -> set[str]:
    found = set()
    for words in map(_WORD.findall, texts):
        found |= {" ".join(words[n : n + _PHRASE_WORDS]) for n in range(len(words) - _PHRASE_WORDS + 1)}
    return found
