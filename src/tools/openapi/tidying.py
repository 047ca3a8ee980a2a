"""One operation of an untidy spec, rewritten as a small valid spec that the OpenAPI library accepts."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object")}
_TYPES |= {"str": "string", "int": "integer", "float": "number", "double": "number", "bool": "boolean", "list": "array"}
_STYLES = ("form", "simple", "spaceDelimited", "pipeDelimited", "deepObject", "label", "matrix")
_PLACES = ("path", "query", "header", "cookie")
_DEEPEST = 8
_MOST_NODES = 150  # in one schema; references can multiply without end, and a model is sent all of it
_MOST_FIELDS = 2000  # on its first level, which holds the arguments
_LONGEST_DESCRIPTION = 500


class Tidier:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._nodes = self._depth = 0

    def spec_of(self, path: str, method: str, item: Json, operation: Json) -> Json:
        listed = [self.resolved(entry) for level in (item, operation) for entry in _entries(level.get("parameters"))]
        parameters = {(p["name"], p["in"]): p for entry in listed if (p := self._parameter(entry, path))}
        for name in re.findall(r"\{([^{}]+)\}", path):
            parameters.setdefault(
                (name, "path"), {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            )
        tidy: Json = {"parameters": list(parameters.values()), "responses": {"200": {"description": ""}}}
        if body := self._body(self.resolved(operation.get("requestBody")), listed):
            tidy["requestBody"] = body
        return {"openapi": "3.1.0", "info": {"title": "", "version": ""}, "paths": {path: {method: tidy}}}

    def resolved(self, node: Any) -> Json:
        """What a reference leads to. One that leads nowhere, or out of the file, gives nothing."""
        for _ in range(_DEEPEST):
            if not isinstance(node, dict) or not isinstance(reference := node.get("$ref"), str):
                break
            node = self._document if reference.startswith("#") else None
            for part in filter(None, unquote(reference[1:]).split("/")):
                key = part.replace("~1", "/").replace("~0", "~")
                listed = dict(enumerate(node)) if isinstance(node, list) else node if isinstance(node, dict) else {}
                node = listed.get(key, listed.get(int(key)) if key.isdecimal() else None)
        return node if isinstance(node, dict) else {}

    def _parameter(self, entry: Json, path: str) -> Json | None:
        name, place = str(entry.get("name") or "").strip(), str(entry.get("in") or "query").lower()
        if not name or place in ("body", "formdata") or name.lower() in ("authorization", "content-type", "accept"):
            return None
        place = "path" if f"{{{name}}}" in path else place if place in _PLACES[1:] else "query"
        media = next(iter(entry["content"].values()), None) if isinstance(entry.get("content"), dict) else None
        schema = entry.get("schema") or (media.get("schema") if isinstance(media, dict) else None) or entry
        tidy = {"name": name, "in": place, "required": place == "path" or _is_true(entry.get("required"))}
        tidy |= {"style": entry["style"]} if entry.get("style") in _STYLES else {}
        tidy |= {"explode": entry["explode"]} if isinstance(entry.get("explode"), bool) else {}
        return tidy | {"schema": self._bounded(schema) | _description(entry)}

    def _body(self, body: Json, parameters: list[Json]) -> Json | None:
        content = (
            body["content"] if isinstance(body.get("content"), dict) else {"application/json": body} if body else {}
        )
        # Swagger 2 gives the body among the parameters.
        content = content or next(
            ({"application/json": entry} for entry in parameters if entry.get("in") == "body"), {}
        )
        if form := {str(entry.get("name")): entry for entry in parameters if entry.get("in") == "formData"}:
            content = content or {"application/x-www-form-urlencoded": {"schema": {"properties": form}}}
        kind = next((kind for kind in content if "json" in str(kind)), next(iter(content), None))
        if kind is None:
            return None
        media = self.resolved(content[kind])
        schema = self._bounded(media.get("schema", media)) or {"type": "object"}
        media_type = kind if re.fullmatch(r"[\w.+-]+/[\w.+-]+", str(kind)) else "application/json"
        is_required = _is_true(body.get("required")) or bool(schema.get("required"))
        return {"required": is_required, "content": {media_type: {"schema": schema}}}

    def _bounded(self, given: Any) -> Json:
        """As many whole levels of a schema as fit. Below them, any value is let through."""
        schema: Json = {}
        for depth in range(1, _DEEPEST + 1):
            self._nodes, self._depth = 0, depth
            deeper = self._schema(given)
            if schema and (deeper == schema or self._nodes > _MOST_NODES):
                break
            schema = deeper
        return schema

    def _field(self, given: Any, inside: tuple[int, ...], level: int) -> Json:
        """Null clears a field, so it must get through where the spec allows it."""
        schema, node = self._schema(given, inside, level), self.resolved(given)
        if not any(map(_is_nullable, [given, node, *_entries(node.get("anyOf")), *_entries(node.get("oneOf"))])):
            return schema
        rest = {key: value for key, value in schema.items() if key != "description"}
        return {"anyOf": [rest, {"type": "null"}]} | _description(schema)

    def _schema(self, given: Any, inside: tuple[int, ...] = (), level: int = 0) -> Json:
        """Only what helps a model to call it. Where it refers to itself, any value is let through."""
        node: Json = {"type": given} if isinstance(given, str) else self.resolved(given)
        self._nodes += 1
        most = _MOST_NODES if self._depth > 1 else _MOST_FIELDS
        if id(node) in inside or len(inside) > _DEEPEST or self._nodes > most:
            return {}
        inside = (*inside, id(node))
        schema: Json = {}
        for part in (self._schema(entry, inside, level) for entry in _entries(node.get("allOf"))):
            merged = {"properties": schema.get("properties", {}) | part.get("properties", {})}
            schema |= part | merged | {"required": [*schema.get("required", ()), *part.get("required", ())]}
        if options := [
            self._schema(entry, inside, level) for key in ("anyOf", "oneOf") for entry in _entries(node.get(key))
        ]:
            schema["anyOf"] = options
        kind = node.get("type")
        if kind := _TYPES.get(
            str(next((each for each in kind if each != "null"), "") if isinstance(kind, list) else kind).lower()
        ):
            schema["type"] = kind
        if kind == "array":
            schema["items"] = self._schema(node.get("items"), inside, level)
        if isinstance(node.get("properties"), dict) and level < self._depth:
            own = {str(name): self._field(part, inside, level + 1) for name, part in node["properties"].items()}
            schema |= {"type": "object", "properties": schema.get("properties", {}) | own}
        return _finished(schema, node)


def _finished(schema: Json, node: Json) -> Json:
    properties = schema.pop("properties", None)
    named = [*schema.pop("required", ()), *(node["required"] if isinstance(node.get("required"), list) else ())]
    if properties:
        schema |= {"type": "object", "properties": properties}
        if required := [name for name in properties if name in named]:
            schema["required"] = required
    choices = [choice for choice in _entries(node.get("enum")) if isinstance(choice, str | int | float)]
    if choices and schema.get("type") not in ("array", "object"):
        schema["enum"] = [str(choice) for choice in choices] if schema.get("type") == "string" else choices
    if isinstance(node.get("default"), str | int | float):
        schema["default"] = node["default"]
    return schema | _description(node)


def _entries(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        yield from value
    elif isinstance(value, dict) and ("name" in value or "$ref" in value):
        yield value
    elif isinstance(value, dict):  # parameters written as a map of names
        yield from ({"name": name, **entry} for name, entry in value.items() if isinstance(entry, dict))


def _description(node: Json) -> Json:
    text = node.get("description")
    return {"description": text[:_LONGEST_DESCRIPTION]} if isinstance(text, str) and text.strip() else {}


def _is_nullable(node: Any) -> bool:
    if not isinstance(node, dict):
        return False
    kinds = node["type"] if isinstance(node.get("type"), list) else [node.get("type", "")]
    return _is_true(node.get("nullable")) or _is_true(node.get("x-nullable")) or "null" in kinds or None in kinds


def _is_true(value: Any) -> bool:
    return str(value).lower() == "true" if isinstance(value, bool | str) else False
