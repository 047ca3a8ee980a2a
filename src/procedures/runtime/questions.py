"""A program's `ask_model` and `ask_user`, whose arguments are checked as Python checks a function's."""

import re
from collections.abc import Callable

from pydantic import JsonValue

from ...formats.text import compact, shorten
from .host import ModelQuestion, Request, UserQuestion
from .plain_data import as_answer


def ask_model(
    prompt: JsonValue, choices: JsonValue = None, *, data: JsonValue = None, schema: JsonValue = None
) -> ModelQuestion:
    if schema is not None:
        schema = _checked(schema)
    if choices is not None and schema is not None:
        raise TypeError("ask_model() takes choices or a schema, not both")
    return ModelQuestion(as_answer(prompt), _choices(choices), data, schema)


def _checked(schema: JsonValue) -> dict[str, JsonValue]:
    from jsonschema import Draft202012Validator, SchemaError

    # A reference could name any address, which the validator would fetch.
    if not isinstance(schema, dict) or re.search(r'"\$(ref|dynamicRef)":', compact(schema)):
        raise TypeError("ask_model() takes a JSON Schema as a dict, with no $ref")
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise TypeError(f"ask_model() got a bad schema: {shorten(error.message, 200)}") from None
    return schema


def ask_user(question: JsonValue, choices: JsonValue = None) -> UserQuestion:
    if not as_answer(question).strip():
        raise TypeError("ask_user() takes a question")
    return UserQuestion(as_answer(question), _choices(choices))


def _choices(choices: JsonValue) -> tuple[str, ...]:
    if choices == [] or not isinstance(choices, list | None):
        raise TypeError("choices are a list of one text or more")
    return tuple(map(as_answer, choices or ()))


QUESTIONS: dict[str, Callable[..., Request]] = {"ask_model": ask_model, "ask_user": ask_user}
