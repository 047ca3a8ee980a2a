"""Finding the JSON in what a model wrote.

Wrapping and sloppy syntax are forgiven. Missing content never is: a value that was cut off is not completed,
and the values inside it are not mistaken for the reply.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages.tool import ToolCallChunk, invalid_tool_call, tool_call

from ...settings.validation import MAX_DEPTH

_TAGS = "think|thinking|thought|reasoning"
_LEADING_REASONING = re.compile(rf"\s*(?:<({_TAGS})>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z))", re.I | re.S)
# Some chat templates write the opening tag into the prompt, so the reply has only the closing one.
_END_OF_REASONING = re.compile(rf"</(?:{_TAGS})>|<\|channel\|>final<\|message\|>", re.I)
_END_OF_TURN = re.compile(r"(?:<\|(?:im_end|eot_id|end|return|endoftext)\|>|<end_of_turn>)\Z")
_STRING = r""""(?:[^"\\]|\\.)*+"|(?<=[\[{:,\s])'(?:[^'\\\n]|\\.)*+'(?=\s*[\]}:,])"""
_STRUCTURE = re.compile(rf'{_STRING}|[\[\]{{}}"]', re.S)
_OPENING = re.compile(r"""\{\s*(?:["'}]|/[/*]|\w+\s*:|\Z)|\[\s*(?:["'\[\]{\d-]|true|false|null|\Z)""")
_SLOPPINESS = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|\b([A-Za-z_]\w*+)(\s*:)?", re.S)
_PYTHON_WORDS = {"true": "True", "false": "False", "null": "None"}
_SURROGATES = re.compile("[\ud800-\udfff]")


def without_reasoning(text: str) -> str:
    start = 0
    while block := _LEADING_REASONING.match(text, start):
        start = block.end()
    text = text[start:]
    end = _END_OF_REASONING.search(text)
    if end and not any(start < end.start() < stop for start, stop, _ in _values(text)):
        text = text[end.end() :]
    return _SURROGATES.sub("\ufffd", _END_OF_TURN.sub("", text.strip()).strip())


def find_json(text: str) -> list[Any]:
    """The complete objects and arrays in `text`, in order."""
    return [value for _, _, value in _values(_unquoted(text))]


def strictly_parsed(calls: Sequence[ToolCallChunk]) -> dict[str, Any]:
    """The fields of an `AIMessage` for these calls. LangChain's own parsing would complete what was cut off."""
    parsed = [tool_call(id=call["id"], name=call["name"] or "", args=_parse(call["args"] or "{}")) for call in calls]
    if all(isinstance(call["args"], dict) for call in parsed):
        return {"tool_calls": parsed, "invalid_tool_calls": []}
    unread = [invalid_tool_call(id=call["id"], name=call["name"], args=call["args"]) for call in calls]
    return {"tool_calls": [], "invalid_tool_calls": unread}  # all of them, which keeps their order


def prose_before_json(text: str) -> str:
    start = next((start for start, _, _ in _values(text)), len(text))
    return re.sub(r"(```\w*|<tool_call>|\[TOOL_CALLS\])$", "", text[:start].strip()).strip()


def is_only_json(text: str) -> bool:
    """Whether `text`, code fences aside, starts as JSON does and has no prose after it."""
    bare = text.strip().removeprefix("```json").strip("`").strip()
    return bool(_OPENING.match(bare)) and _end_of_value(bare, 0) in (None, len(bare))


def _unquoted(text: str) -> str:
    """JSON that was encoded as a string, perhaps more than once, decoded."""
    while (bare := text.strip()).startswith('"') and isinstance(inner := _parse(bare), str):
        text = inner
    return text


def _values(text: str) -> Iterator[tuple[int, int, Any]]:
    position = 0
    while opening := _OPENING.search(text, position):
        end = _end_of_value(text, opening.start())
        if end is None:
            if opening[0].startswith("{") or opening[0][-1] in '"{[':
                return
            position = opening.end()  # a bracket in prose, as in "[1, 5)"
            continue
        value = _parse(text[opening.start() : end])
        if isinstance(value, dict | list):
            yield opening.start(), end, value
        position = end


def _end_of_value(text: str, start: int) -> int | None:
    depth = 0
    for token in _STRUCTURE.finditer(text, start):
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
        if token[0] == '"' or depth > MAX_DEPTH:
            return None
        if depth == 0:
            return token.end()
    return None


def _parse(source: str) -> Any:
    try:
        try:
            value = json.loads(source, strict=False)
        except ValueError:
            value = _parse_sloppy(source)
        # The round trip leaves only what can be stored: no sets, NaN or halves of surrogate pairs.
        return json.loads(_SURROGATES.sub("\ufffd", json.dumps(value, ensure_ascii=False, allow_nan=False)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _parse_sloppy(source: str) -> Any:
    """Read single quotes, trailing commas, comments and bare keys, by rewriting them as a Python literal.

    Libraries that repair JSON guess: `json-repair` reads `2*3` as 2, and drops a string's last line break.
    """

    def rewrite(match: re.Match[str]) -> str:
        string, word, colon = match.groups()
        if string:
            return repr(json.loads(string, strict=False)) if string.startswith('"') else string
        return f"{word!r}:" if colon else _PYTHON_WORDS.get(word, word or "")

    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(_SLOPPINESS.sub(rewrite, source))
