"""Checking the arguments that a model gives to a tool."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from ..errors import InputError, did_you_mean
from ..formats.json_schemas import Schema, without
from ..formats.text import json_or_text
from ..settings.validation import MAX_DEPTH, is_too_deep
from .media import mentions_media

_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def typed_arguments(parameters: Schema, given: Any) -> dict[str, Any]:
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
    arguments = {}
    for name, value in given.items():
        types = _types(known.get(name))
        if value is not None or name in required or "null" in types:
            try:
                arguments[name] = _coerced(value, types)
                as_json = json.dumps(arguments[name], allow_nan=False, skipkeys=True, default=str)
            except ValueError:
                raise InputError(f"{name} holds a number that is not finite, or has thousands of digits") from None
            if mentions_media(as_json):
                raise InputError(f"{name} only names binary data, which cannot be passed on. Give a path or an address")
    if missing := [name for name in required if name not in arguments]:
        raise InputError(f"missing {', '.join(missing)}")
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
    if isinstance(value, str) and types and "string" not in types:
        parsed = json_or_text(value)
        if any(type(parsed) in _JSON_TYPES.get(name, ()) for name in types) and not is_too_deep(parsed):
            return parsed
    return value


def model_problems(model: type[BaseModel], arguments: dict[str, Any]) -> list[str]:
    try:
        model.model_validate(arguments)
    except ValidationError as error:
        return [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()]
    except Exception as error:  # noqa: BLE001  (a validator is the user's own code)
        return [f"{type(error).__name__}: {error}"]
    return []


def schema_problems(parameters: Schema, arguments: dict[str, Any]) -> list[str]:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # Others' patterns are in another dialect and may never finish, and an empty registry fetches no reference.
    validator = Draft202012Validator(without(parameters, "pattern", "patternProperties"), registry=Registry())
    try:
        errors = list(validator.iter_errors(arguments))
    except Exception:  # noqa: BLE001  (the schema itself is faulty, so its own server has to judge the call)
        return []
    # Where no branch fits, each one's own complaint says more than the summary.
    causes = [cause for error in errors for cause in error.context or [error]]
    return [f"{'.'.join(map(str, cause.absolute_path)) or 'arguments'}: {cause.message[:200]}" for cause in causes]
