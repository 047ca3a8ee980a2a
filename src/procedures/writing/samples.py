"""Of many real results, the few that tell an author the most: each shape, null and spelling once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pydantic import JsonValue

from ...formats.text import compact
from ..runtime.dry_run import ASK_MODEL, ASK_USER
from ..runtime.showing import calls_text
from ..store.recording import RecordedCall

_MOST_OF_A_TOOL = 5
_FEW_VALUES = 8
_LONGEST_VALUE = 40


def samples_text(calls: Iterable[RecordedCall], room: int) -> str:
    """In about `room` characters. Below a tool's results stand the fields that have only a few values."""
    by_tool = defaultdict[str, dict[str, RecordedCall]](dict)
    for call in calls:
        if call.read_only and call.tool not in (ASK_MODEL, ASK_USER):
            by_tool[call.tool][compact(call.args)] = call
    parts = []
    for tool in sorted(by_tool):
        made, share = list(by_tool[tool].values()), room // len(by_tool)
        parts.append(calls_text(_telling(made, share), share))
        if values := _few_values(made):
            parts.append(f"  In all {len(made)} results: {values}")
    return "\n".join(parts)


def _telling(calls: Sequence[RecordedCall], room: int) -> list[RecordedCall]:
    """Fewer of them where they are long, so that each can be read."""
    typical = sorted(len(compact(call.result)) for call in calls)[len(calls) // 2]
    left = [(call, _traits(call)) for call in calls]
    chosen, seen = list[RecordedCall](), set[tuple[str, str]]()
    while left and len(chosen) < min(_MOST_OF_A_TOOL, max(2, room // typical)):
        call, traits = left.pop(max(range(len(left)), key=lambda place: len(left[place][1] - seen)))
        if traits <= seen and len(chosen) > 1:
            break
        chosen.append(call)
        seen |= traits
    return chosen


def _traits(call: RecordedCall) -> set[tuple[str, str]]:
    if not call.ok:
        return {("raised", _form(call.result))}
    return {(path, _form(value)) for path, value in _fields(call.result)}


def _form(value: JsonValue) -> str:
    """The same for two ids or dates that are spelled alike, and for any two words."""
    if not isinstance(value, str):
        return type(value).__name__
    if not re.search(r"\d", value) or len(value) > _LONGEST_VALUE:
        return "text" if value else "empty"
    return re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", re.sub(r"\d+", "0", value)))


def _few_values(calls: Sequence[RecordedCall]) -> str:
    values = defaultdict[str, list[str]](list)
    for path, value in (field for call in calls if call.ok for field in _fields(call.result)):
        values[path].append(compact(value))
    few = {
        path: sorted(set(seen))
        for path, seen in values.items()
        if len(set(seen)) <= min(_FEW_VALUES, len(seen) // 3) and max(map(len, seen)) <= _LONGEST_VALUE
    }
    commonest = sorted(few, key=lambda path: -len(values[path]))[:_FEW_VALUES]
    return "; ".join(f"{path or 'the result'} is {'|'.join(few[path])}" for path in commonest)


def _fields(value: JsonValue, path: str = "") -> Iterator[tuple[str, JsonValue]]:
    """A key with digits in a mapping of records is an id, and no field's name."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            name = "*" if isinstance(item, dict) and re.search(r"\d", key) else key
            yield from _fields(item, f"{path}.{name}" if path else name)
    elif isinstance(value, list) and value:
        for item in value:
            yield from _fields(item, f"{path}[]")
    else:
        yield path, value
