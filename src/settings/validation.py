"""Checks of plain values, and callers' values as Pydantic models or one error that names the bad field."""

import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import InputError, did_you_mean

Model = TypeVar("Model", bound=BaseModel)

MAX_DEPTH = 64


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_too_deep(value: Any, depth: int = 0) -> bool:
    inside = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    return depth > MAX_DEPTH or any(is_too_deep(item, depth + 1) for item in inside)


def validated(shape: type[Model], fields: Any, name_of_shape: str) -> Model:
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
    name = ".".join(part for part in problem["loc"][:2] if isinstance(part, str))
    cause = problem["msg"].removeprefix("Value error, ").removesuffix(".")
    if problem["type"] == "extra_forbidden":
        raise InputError(f"{name_of_shape} has no field {name!r}.{did_you_mean(name, shape.model_fields)}")
    if problem["type"].startswith("recursion"):
        raise InputError(f"Bad {problem['loc'][0]}: it is nested too deeply.")
    if problem["type"] == "missing":
        raise InputError(f"{name_of_shape} needs its {name}.")
    message = f"Bad {name} ({reprlib.repr(problem['input'])}): {cause}" if name else f"{name_of_shape}: {cause}"
    raise InputError(message if message.endswith("?") else f"{message}.")
