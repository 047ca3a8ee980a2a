"""The arguments that a model gives to a tool: their schema, and their validation."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.tools import BaseTool, Tool
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ..errors import InputError, did_you_mean
from ..validation import MAX_DEPTH, is_too_deep

Schema = dict[str, Any]

_ONE_SCHEMA = ("items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SCHEMA_MAPS = ("properties", "$defs", "definitions", "patternProperties")
_JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}


class _LenientGenerator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def parameters_of(tool: BaseTool) -> Schema:
    """The JSON schema of the arguments that the model gives: no injected ones, and no words that cost tokens."""
    if isinstance(tool, Tool) and tool.args_schema is None:
        schema: Schema = {"properties": tool.args, "required": list(tool.args)}
    elif isinstance(source := tool.tool_call_schema, dict):
        schema = source
    elif issubclass(source, BaseModel):
        schema = source.model_json_schema(schema_generator=_LenientGenerator)
        if getattr(tool.args_schema, "model_config", {}).get("extra") == "allow":
            schema = schema | {"additionalProperties": True}
    else:
        schema = source.schema()
    schema = without(schema, "title")
    schema.pop("description", None)
    return {"type": "object", "properties": {}, **schema}


def without(schema: Any, *keywords: str) -> Any:
    """`schema` without these keywords. An argument of the same name stays."""
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for keyword, value in schema.items():
        if keyword in _ONE_SCHEMA:
            kept[keyword] = without(value, *keywords)
        elif keyword in _SCHEMA_LISTS and isinstance(value, list):
            kept[keyword] = [without(part, *keywords) for part in value]
        elif keyword in _SCHEMA_MAPS and isinstance(value, dict):
            kept[keyword] = {name: without(part, *keywords) for name, part in value.items()}
        elif keyword not in keywords:
            kept[keyword] = value
    return kept


def checked_arguments(tool: BaseTool, parameters: Schema, given: Any) -> dict[str, Any]:
    """`given` as plain JSON of the right types. Raises InputError, worded for the model to correct its call."""
    if not isinstance(given, Mapping):
        raise InputError(f"the arguments must be an object, not {type(given).__name__}")
    if is_too_deep(given):
        raise InputError(f"the arguments are nested more than {MAX_DEPTH} deep")
    known, required = parameters["properties"], parameters.get("required", ())
    for name in given:
        if name not in known and not parameters.get("additionalProperties"):
            takes = ", ".join(known) or "no arguments"
            raise InputError(f"there is no argument {name!r}; it takes {takes}.{did_you_mean(str(name), known)}")
    arguments = {
        name: _coerced(value, _types(known.get(name)))
        for name, value in given.items()
        if value is not None or name in required or "null" in _types(known.get(name))
    }
    if missing := [name for name in required if name not in arguments]:
        raise InputError(f"missing {', '.join(missing)}")
    if problems := _problems(tool, parameters, arguments):
        raise InputError("; ".join(problems[:5]))
    return arguments


def _types(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    own = schema.get("type", [])
    return set([own] if isinstance(own, str) else own).union(*map(_types, schema.get("anyOf", ())))


def _coerced(value: Any, types: set[str]) -> Any:
    """Models write 7 for "7" and the reverse; where the schema leaves no doubt, that needs no second try."""
    if type(value) in (int, float) and types - {"null"} == {"string"}:
        return str(value)
    if isinstance(value, str) and "string" not in types:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            if any(isinstance(parsed, _JSON_TYPES.get(name, ())) for name in types):
                return parsed
    return value


def _problems(tool: BaseTool, parameters: Schema, arguments: dict[str, Any]) -> list[str]:
    if isinstance(tool.args_schema, dict):
        return _schema_problems(parameters, arguments)
    model = tool.tool_call_schema
    if tool.args_schema is None or not isinstance(model, type) or not issubclass(model, BaseModel):
        return []
    try:
        model.model_validate(arguments)
    except ValidationError as error:
        return [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()]
    except Exception as error:  # noqa: BLE001  (a validator is the user's own code)
        return [f"{type(error).__name__}: {error}"]
    return []


def _schema_problems(parameters: Schema, arguments: dict[str, Any]) -> list[str]:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # Others' patterns are in another dialect and may never finish, and an empty registry fetches no reference.
    validator = Draft202012Validator(without(parameters, "pattern", "patternProperties"), registry=Registry())
    try:
        errors = list(validator.iter_errors(arguments))
    except Exception:  # noqa: BLE001  (the schema itself is faulty, so its own server has to judge the call)
        return []
    return [f"{'.'.join(map(str, error.path)) or 'arguments'}: {error.message[:200]}" for error in errors]
