"""Tool calls that a model wrote into its text, in the syntax of its training, and that its server left there."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .replies import find_json

_NAMED_FIRST = re.compile(
    r"^[ \t]*+Action ?:\s*+(\S++)\s++Action Input ?:|<function=([^\s<>]++)>|\[TOOL_CALLS\]\s*+([\w.-]+)", re.I | re.M
)
_PARAMETER = re.compile(r"<parameter=([^\s<>]++)>\n?((?:(?!</?parameter[=>]).)*+)</parameter>", re.S)
_MARKED = re.compile(r"\W*(tool_calls?|python_tag|function_calls?|tool_code)\b", re.I)
_AS_CODE = re.compile(r"[\s`\[]*([\w.-]+)\(.*\)[\s`\]]*", re.S)
_AS_FIELD = re.compile(r"\b(?:name|tool|function|action)[\"'”]?\s*:\s*[\"'“]([\w.-]+)")


@dataclass(frozen=True)
class WrittenCall:
    name: str
    args: Any
    """None where they cannot be read."""
    thought: str


def written_calls(text: str) -> list[WrittenCall]:
    """The calls whose tools are named before their arguments."""
    found = list(_NAMED_FIRST.finditer(text))
    thought = text[: found[0].start()].strip().removesuffix("<tool_call>").strip() if found else ""
    ends = [*(following.start() for following in found[1:]), len(text)]
    return [
        WrittenCall(name[1] or name[2] or name[3], _arguments(text[name.end() : end]), thought)
        for name, end in zip(found, ends, strict=False)
    ]


def _arguments(text: str) -> Any:
    text = text.partition("</function>")[0]
    parameters = {name: value.removesuffix("\n") for name, value in _PARAMETER.findall(text)}
    values = find_json(text) if text.strip() else [{}]
    return parameters or (values[0] if values else None)


def is_meant_as_call(text: str, is_tool: Callable[[str], object]) -> bool:
    """Whether a reply that could not be read as a call is one all the same, and so is no answer."""
    code = _AS_CODE.fullmatch(text)
    named = _AS_FIELD.findall(text) if text.lstrip("`json \n[").startswith("{") else []
    return bool(_MARKED.match(text) or (code and is_tool(code[1])) or any(map(is_tool, named)))
