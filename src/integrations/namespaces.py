"""A namespace chosen for each call, for programs with many users."""

from collections.abc import Mapping
from string import Formatter
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig

from ..errors import InputError
from ..memory.memory import Memory


class Namespaces:
    """Fills a template such as `user/{user_id}` from a call's context or `configurable`."""

    def __init__(self, memory: Memory, template: str | None) -> None:
        self._memory = memory
        self._template = template
        try:
            self._parts = [(text, field) for text, field, _, _ in Formatter().parse(template or "")]
        except (TypeError, ValueError) as error:
            raise InputError(f'A namespace is a string such as "user/{{user_id}}", not {template!r}.') from error
        self._separators = [text for text, field in self._parts[1:] if field is not None]
        if "" in self._separators or any(field == "" for _, field in self._parts):
            raise InputError(
                f"Each field of the namespace {template!r} needs a name, and text between it and the next."
            )

    def memory_for(self, config: RunnableConfig, context: Any) -> Memory:
        if self._template is None:
            return self._memory
        filled = (text + (self._value(field, config, context) if field else "") for text, field in self._parts)
        return self._memory.in_namespace("".join(filled))

    def _value(self, field: str, config: RunnableConfig, context: Any) -> str:
        value = context.get(field) if isinstance(context, Mapping) else getattr(context, field, None)
        if value is None:
            value = config.get("configurable", {}).get(field)
        # No fallback: calls without a user would all share one namespace.
        if not isinstance(value, str | int | UUID) or value == "":
            raise InputError(
                f"The namespace {self._template!r} needs {field!r}, a string or a number, "
                f"and this call has {value!r:.60}. "
                f"Pass context={{{field!r}: ...}} or config={{'configurable': {{{field!r}: ...}}}}."
            )
        if any(separator in str(value) for separator in self._separators):
            raise InputError(
                f"{field} {value!r} holds a separator of the namespace {self._template!r}, so users could mix."
            )
        return str(value)
