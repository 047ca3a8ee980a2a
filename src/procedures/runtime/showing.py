"""Tools and recorded calls as a model is shown them: briefly, and as Python."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

from ...formats.text import compact, cut_json, shorten
from ...tools.tool import Tool
from ..source.python_text import function_name
from ..store.recording import RecordedCall
from .testing import call_text

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_LEAST_ROOM = 300


@cache
def prompt(name: str) -> str:
    return files("pengenuity.procedures").joinpath(f"prompts/{name}.md").read_text(encoding="utf-8").strip()


def moment_text(now: datetime) -> str:
    return f"{now:%A %Y-%m-%d %H:%M}"


def tool_text(tool: Tool, *, in_full: bool = True) -> str:
    required = tool.parameters.get("required", ())
    fields = [
        _field(name, schema, name in required) if in_full else name
        for name, schema in tool.lean_parameters.get("properties", {}).items()
    ]
    line = f"{function_name(tool.name)}({', '.join(fields)}){'' if tool.read_only else ' ACTS'}"
    return f"{line}: {shorten(tool.description, 1000 if in_full else 80)}"


def calls_text(calls: Sequence[RecordedCall], room: int) -> str:
    """The results share about `room` characters, and what the short ones leave goes to the long ones."""
    shown = {}
    for place, number in enumerate(sorted(range(len(calls)), key=lambda n: len(compact(calls[n].result)))):
        shown[number] = cut_json(calls[number].result, max(room // (len(calls) - place), _LEAST_ROOM))
        room -= len(shown[number])
    return "\n".join(
        f"{call_text(call.tool, call.args)} {'->' if call.ok else 'raised'} {shown[number]}"
        for number, call in enumerate(calls)
    )


def _field(name: str, schema: Mapping[str, Any], required: bool) -> str:
    default = "" if required else f"={compact(schema['default'])}" if "default" in schema else "=..."
    note = f" ({shorten(schema['description'], 300)})" if schema.get("description") else ""
    return f"{name}: {_type(schema)}{default}{note}"


def _type(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return "|".join(map(compact, schema["enum"]))
    if simple := _TYPES.get(str(schema.get("type"))):
        return f"{simple} as {schema['format']}" if "format" in schema else simple
    return compact({key: value for key, value in schema.items() if key not in ("description", "default", "title")})
