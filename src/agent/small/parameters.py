"""What kind of value a parameter takes, by its schema and its name."""

import re
from typing import Any

from ...models.request import Action, JsonSchema
from .verbs import name_words

MESSAGES = {"text", "message", "body", "content", "note", "comment"}
COMPOSED = MESSAGES | {"subject", "title", "description", "summary", "reason", "query", "q", "question"}
ADDRESSES = {"to", "recipient", "address", "email", "phone"}
WORKS = {"book", "film", "movie", "song", "album", "path", "command", "old", "new"}  # "and" is part of these
_IDENTIFIERS = {"id", "code", "sku", "ref", "reference"}
_ISO = re.compile(r"\bISO\b|YYYY|\d{4}-\d\d-\d\d", re.I)


def kind_of(schema: JsonSchema) -> Any:
    kinds = [option.get("type") for option in schema.get("anyOf", ())] or schema.get("type")
    return next((kind for kind in kinds if kind != "null"), None) if isinstance(kinds, list) else kinds


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIERS.intersection(name_words(name)[-1:]))


def takes_date(tool: Action, name: str, schema: JsonSchema) -> bool:
    said = set(name_words(name))
    is_iso = _ISO.search(f"{tool.description} {schema.get('description', '')}")
    return schema.get("format") == "date" or "date" in said or bool(is_iso and said & {"day", "due", "on"})
