"""JSON schemas, made fit to send."""

from collections.abc import Mapping
from typing import Any

from langchain_core.utils.json_schema import dereference_refs

from ...formats.text import compact
from ..request import JsonSchema


def inlined(schema: JsonSchema) -> dict[str, Any]:
    """`schema` without references, which would dangle once it is nested in another."""
    if "$defs" not in schema and "definitions" not in schema:
        return dict(schema)
    return {key: value for key, value in dereference_refs(dict(schema)).items() if key not in ("$defs", "definitions")}


def outline(schema: Any) -> str:
    """The shape and its descriptions, in a fraction of the schema's tokens: `{"tags":[string],"note"?:string}`."""
    if not isinstance(schema, Mapping):
        return "any"
    kind = schema.get("type", "any")
    if "enum" in schema or "const" in schema:
        shape = "|".join(map(compact, schema.get("enum", [schema.get("const")])))
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        shape = "|".join(map(outline, options))
    elif fields := schema.get("properties"):
        required = schema.get("required", ())
        members = (f'"{name}"{"" if name in required else "?"}:{outline(field)}' for name, field in fields.items())
        shape = "{" + ",".join(members) + "}"
    elif kind == "array":
        shape = f"[{outline(schema.get('items'))}]"
    else:
        shape = kind if isinstance(kind, str) else "|".join(kind)
    return f"{shape} ({' '.join(schema['description'].split())})" if schema.get("description") else shape
