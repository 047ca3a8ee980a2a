"""JSON schemas, made fit to send."""

from collections.abc import Mapping
from typing import Any

from langchain_core.utils.json_schema import dereference_refs

from ...formats.text import compact
from ..request import JsonSchema

_NESTING = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")


def inlined(schema: JsonSchema) -> dict[str, Any]:
    """`schema` without references, which would dangle once it is nested in another."""
    if "$defs" not in schema and "definitions" not in schema:
        return dict(schema)
    return {key: value for key, value in dereference_refs(dict(schema)).items() if key not in ("$defs", "definitions")}


def without(schema: Any, *keywords: str) -> Any:
    """`schema` without these keywords, at any depth. A field that is named like one stays."""
    if isinstance(schema, list):
        return [without(item, *keywords) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    kept = {k: without(v, *keywords) if k in _NESTING else v for k, v in schema.items() if k not in keywords}
    if "properties" in kept:
        kept["properties"] = {name: without(field, *keywords) for name, field in kept["properties"].items()}
    return kept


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
