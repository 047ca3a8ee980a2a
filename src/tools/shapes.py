"""What a tool's results look like, so that a model can write code for it without looking first. It holds no values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import select

from .tables import tool_shapes
from .tool import Tool

if TYPE_CHECKING:
    from ..memory.store.store import Store

_FIELD = re.compile(r"[^\W\d][^\d@./:]{0,39}\d?")  # any other key is data, such as an id or an address
_MOST_FIELDS = 40
_SAMPLES = 200
_DEEPEST = 4
_LONGEST = 400
_EXAMPLES = {"string": "", "integer": 0, "number": 0.0, "boolean": False}


def shapes_of(results: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """By tool, such as `[{id,total:int,note:str|None}]`. A field with no type is a text."""
    by_tool: dict[str, list[Any]] = {}
    for tool, result in results:
        by_tool.setdefault(tool, []).append(result)
    return {tool: _fitted(values) for tool, values in by_tool.items()}


def record_shapes(store: "Store", results: Iterable[tuple[str, Any]]) -> None:
    shapes = {tool: shape for tool, shape in shapes_of(results).items() if "{" in shape}
    if rows := [{"namespace": store.namespace, "tool": tool, "shape": shape} for tool, shape in shapes.items()]:
        with store.database.write(durable=False) as connection:
            connection.execute(store.database.upsert(tool_shapes), rows)


def recorded_shapes(store: "Store") -> dict[str, str]:
    query = select(tool_shapes.c.tool, tool_shapes.c.shape).where(tool_shapes.c.namespace == store.namespace)
    with store.database.read() as connection:
        return {row.tool: row.shape for row in connection.execute(query)}


def described(tool: Tool, recorded: Mapping[str, str]) -> str:
    """Its description, with the shape of its results if that names fields which the description does not."""
    declared = _fitted(_examples(tool.result_schema, tool.result_schema, _DEEPEST)) if tool.result_schema else ""
    shape = declared if "{" in declared else recorded.get(tool.name, "")
    fields = re.findall(r"[{,]([^{}\[\],:]+)", shape)
    is_news = tool.read_only and not all(field in tool.description for field in fields)
    return f"{tool.description} Returns {shape}" if is_news else tool.description


def _fitted(values: Sequence[Any]) -> str:
    shapes = (_shape(values, depth) for depth in range(_DEEPEST, -1, -1))
    return next(shape for shape in shapes if len(shape) <= _LONGEST)


def _shape(values: Sequence[Any], depth: int) -> str:
    kinds = dict.fromkeys(type(value) for value in values[:_SAMPLES])
    return "|".join(_of_kind([value for value in values[:_SAMPLES] if type(value) is kind], depth) for kind in kinds)


def _of_kind(values: Sequence[Any], depth: int) -> str:
    if isinstance(values[0], list) and depth:
        return f"[{_shape([item for value in values for item in value[:_SAMPLES]], depth - 1)}]"
    if not (isinstance(values[0], dict) and depth and any(values)):
        return "None" if values[0] is None else type(values[0]).__name__
    keys = list(dict.fromkeys(key for value in values for key in value))
    if len(keys) > _MOST_FIELDS or not all(map(_FIELD.fullmatch, keys)):
        return f"dict[str,{_shape([item for value in values for item in value.values()], depth - 1)}]"
    fields = (f"{key}:{_shape([value[key] for value in values if key in value], depth - 1)}" for key in keys)
    return f"{{{','.join(field.removesuffix(':str') for field in fields)}}}"


def _examples(schema: Any, root: Mapping[str, Any], depth: int) -> list[Any]:
    """Values of each shape that a JSON schema allows."""
    if not isinstance(schema, Mapping) or depth < -_DEEPEST:
        return []
    if "$ref" in schema:
        return _examples(root.get("$defs", {}).get(str(schema["$ref"]).rpartition("/")[2]), root, depth - 1)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [value for option in options for value in _examples(option, root, depth - 1)]
    kinds = schema.get("type", [])
    return [_example(kind, schema, root, depth) for kind in (kinds if isinstance(kinds, list) else [kinds])]


def _example(kind: str, schema: Mapping[str, Any], root: Mapping[str, Any], depth: int) -> Any:
    if kind == "array":
        return _examples(schema.get("items"), root, depth - 1)
    if kind == "object":
        fields = schema.get("properties", {}).items()
        return {name: next(iter(_examples(field, root, depth - 1)), None) for name, field in fields}
    return _EXAMPLES.get(kind)
