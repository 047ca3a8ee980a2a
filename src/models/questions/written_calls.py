"""Tool calls that a model wrote into its text, in the syntax of its training, and that its server left there."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..replies import find_json

_NAMED_FIRST = re.compile(
    r"^\s*Action\s*:\s*(\S+)\s+Action Input\s*:|<function=([^\s>]+)>|\[TOOL_CALLS\]\s*([\w.-]+)", re.I | re.M
)
_PARAMETER = re.compile(r"<parameter=([^\s>]+)>\n?(.*?)\n?</parameter>", re.S)
_MARKED = re.compile(r"\W*(tool_calls?|python_tag|function_calls?|tool_code)\b", re.I)
_AS_CODE = re.compile(r"[\s`\[]*([\w.-]+)\(.*\)[\s`\]]*", re.S)
_AS_FIELD = re.compile(r"\b(?:name|tool|function|action)[\"'”]?\s*:\s*[\"'“]([\w.-]+)")


@dataclass(frozen=True)
class WrittenCall:
    name: str
    args: Any
    """None where they cannot be read."""
    thought: str


def written_call(text: str) -> WrittenCall | None:
    """A call whose tool is named before its arguments."""
    found = _NAMED_FIRST.search(text)
    if found is None:
        return None
    rest = text[found.end() :].partition("</function>")[0]
    values = find_json(rest) if rest.strip() else [{}]
    args = dict(_PARAMETER.findall(rest)) or (values[0] if values else None)
    thought = text[: found.start()].strip().removesuffix("<tool_call>").strip()
    return WrittenCall(found[1] or found[2] or found[3], args, thought)


def is_meant_as_call(text: str, is_tool: Callable[[str], object]) -> bool:
    """Whether a reply that could not be read as a call is one all the same, and so is no answer."""
    code = _AS_CODE.fullmatch(text)
    named = _AS_FIELD.findall(text) if text.lstrip("`json \n[").startswith("{") else []
    return bool(_MARKED.match(text) or (code and is_tool(code[1])) or any(map(is_tool, named)))
