"""Tools, calls and endings as a model or a person is shown them: briefly, and as Python."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

from ...formats.text import compact, cut_json, shorten
from ...tools.tool import Tool
from ..source.python_text import function_name
from ..store.recording import Arguments, RecordedCall
from .dry_run import ASK_MODEL, ASK_USER, DryRun
from .host import HandedOver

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


def call_text(tool: str, args: Arguments) -> str:
    listed = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in args.items())
    return f"{function_name(tool)}({listed})"


def ending_text(dry_run: DryRun) -> str | None:
    """How it ended, if it did not return."""
    if isinstance(ending := dry_run.ending, HandedOver):
        return hand_over_text(ending)
    if not (call := dry_run.unanswered):
        return None
    if call.tool == ASK_USER:
        return f"it asked a person {shorten(str(call.args['question']), 300)!r}, and no reply is recorded"
    if call.tool == ASK_MODEL:
        return f"it asked a model {shorten(str(call.args['prompt']), 100)!r}, and no reply is recorded"
    return f"it called {shorten(call_text(call.tool, call.args), 600)}, and no result is recorded"


def hand_over_text(ending: HandedOver) -> str:
    return f"it {'failed at' if ending.is_crash else 'handed over:'} {ending.reason}"
