"""Changing a JSON schema at every depth."""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

_ONE_SCHEMA = ("items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else")
COMBINATIONS = ("anyOf", "oneOf", "allOf")
_SCHEMA_MAPS = ("properties", "$defs", "definitions", "patternProperties")


def without(schema: Schema, *keywords: str) -> Schema:
    """`schema` without these keywords. A field of the same name stays."""
    return dict(rewritten(schema, lambda part: {key: value for key, value in part.items() if key not in keywords}))


def rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """`schema` with `change` made to it and to each schema inside it."""
    if not isinstance(schema, dict):
        return schema
    parts = dict(schema)
    for keyword, value in schema.items():
        if keyword in _ONE_SCHEMA:
            parts[keyword] = rewritten(value, change)
        elif keyword in (*COMBINATIONS, "prefixItems") and isinstance(value, list):
            parts[keyword] = [rewritten(part, change) for part in value]
        elif keyword in _SCHEMA_MAPS and isinstance(value, dict):
            parts[keyword] = {name: rewritten(part, change) for name, part in value.items()}
    return change(parts)
