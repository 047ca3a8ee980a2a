"""The JSON schemas of tools' arguments."""

from typing import Any
from weakref import WeakKeyDictionary

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from ..formats.json_schemas import COMBINATIONS, Schema, rewritten, without

_DEEPEST_BRANCH = 4  # references can be circular

_of_models: WeakKeyDictionary[type[BaseModel], Schema] = WeakKeyDictionary()


class _LenientGenerator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def schema_of(model: type[BaseModel], takes_more: bool) -> Schema:
    if model not in _of_models:
        schema = as_parameters(model.model_json_schema(schema_generator=_LenientGenerator))
        schema.pop("additionalProperties", None)
        _of_models[model] = schema
    return _of_models[model] | ({"additionalProperties": True} if takes_more else {})


def as_parameters(schema: Schema) -> Schema:
    """An object's schema, without the titles and the description that repeat the tool's own."""
    schema = without(schema, "title")
    schema.pop("description", None)
    return {"type": "object", "properties": {}, **schema}


def lean(schema: Schema) -> Schema:
    """`schema` without what costs tokens in every request and tells a model nothing."""
    return dict(rewritten(schema, _lean_part))


def _lean_part(part: Schema) -> Schema:
    silent: dict[str, tuple[Any, ...]] = {
        "default": (None, "", [], {}),
        "description": ("",),
        "required": ([],),
        "additionalProperties": (False,),
    }
    kept = {key: value for key, value in part.items() if key != "$schema" and value not in silent.get(key, ())}
    options = part.get("anyOf")
    # Where null is the default, leaving the argument out says the same.
    if part.get("default", ...) is None and isinstance(options, list) and len(options) == 2:
        others = [option for option in options if option != {"type": "null"}]
        if len(others) == 1 and isinstance(others[0], dict):
            return others[0] | {key: value for key, value in kept.items() if key != "anyOf"}
    return kept


def flattened(schema: Schema, root: Schema | None = None, depth: int = 0) -> Schema:
    """One object that has the arguments of all its branches, since providers refuse a choice at the root."""
    root = root or schema
    if depth > _DEEPEST_BRANCH or not any(key in schema for key in (*COMBINATIONS, "$ref")):
        return schema
    groups = {key: schema[key] for key in COMBINATIONS if isinstance(schema.get(key), list)}
    groups["allOf"] = [*groups.get("allOf", ()), _referred(schema.get("$ref"), root)]
    options = {name: [part] for name, part in schema.get("properties", {}).items()}
    required = list(schema.get("required", ()))
    for key, group in groups.items():
        branches = [flattened(branch, root, depth + 1) for branch in group if isinstance(branch, dict)]
        for branch in branches:
            for name, part in branch.get("properties", {}).items():
                if part not in options.setdefault(name, []):
                    options[name].append(part)
        needs = [branch.get("required", ()) for branch in branches]
        required += [name for need in needs for name in need if key == "allOf" or all(name in n for n in needs)]
    properties = {name: parts[0] if len(parts) == 1 else {"anyOf": parts} for name, parts in options.items()}
    rest = {key: value for key, value in schema.items() if key not in (*COMBINATIONS, "$ref", "discriminator")}
    return rest | {"properties": properties, "required": list(dict.fromkeys(required))}


def _referred(reference: Any, root: Schema) -> Any:
    match str(reference).split("/"):
        case ["#", ("$defs" | "definitions") as place, name]:
            return root.get(place, {}).get(name)
    return None
