"""What a Python function says about itself as a tool."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Annotated, Any, get_args, get_origin, get_type_hints
from weakref import WeakKeyDictionary

from docstring_parser import parse as parse_docstring
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, create_model
from pydantic.fields import FieldInfo


class Declaration:
    """What a function's signature and docstring say. LangChain's own reading garbles `*args` and `**kwargs`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        body = body_of(function)
        bound = function.keywords if isinstance(function, partial) else {}
        every = inspect.signature(function).parameters.values()
        docstring = parse_docstring(inspect.getdoc(body) or "")
        self.description = (docstring.description or "").strip()
        self.parameters = [p for p in every if p.kind != p.VAR_KEYWORD and p.name not in bound]
        self.takes_more = any(p.kind == p.VAR_KEYWORD for p in every)
        self.is_async = inspect.iscoroutinefunction(body) or inspect.iscoroutinefunction(inspect.unwrap(body))
        self._hints = type_hints(function)
        self._notes = {entry.arg_name: entry.description for entry in docstring.params}
        self.wants_config = [p.name for p in self.parameters if _is_config(self._hints.get(p.name))]
        self.has_injected = any(map(is_injected, self._hints.values()))

    @cached_property
    def model(self) -> type[BaseModel]:
        rules = ConfigDict(
            arbitrary_types_allowed=True,
            validate_by_name=True,
            protected_namespaces=(),
            extra="allow" if self.takes_more else "forbid",
        )
        given = (p for p in self.parameters if p.name not in self.wants_config and not _is_private(p))
        return create_model("arguments", __config__=rules, **{p.name: self._field(p) for p in given})

    def _field(self, parameter: inspect.Parameter) -> Any:
        hint, note = self._hints.get(parameter.name, Any), self._notes.get(parameter.name)
        default = ... if parameter.default is parameter.empty else parameter.default
        if get_origin(hint) is Annotated:
            note = next((extra for extra in get_args(hint)[1:] if isinstance(extra, str)), note)
        if parameter.kind == parameter.VAR_POSITIONAL:
            hint, default = list[hint], []  # type: ignore[valid-type]
        if note and not isinstance(default, FieldInfo):
            default = Field(default, description=note)
        return hint, default


_declarations: WeakKeyDictionary[Callable[..., Any], dict[bool, Declaration]] = WeakKeyDictionary()


def declaration_of(function: Callable[..., Any]) -> Declaration:
    """Read once for each function, and for a method once for all its objects."""
    is_method = inspect.ismethod(function)
    plain = function.__func__ if inspect.ismethod(function) else function
    known = _declarations.setdefault(plain, {}) if inspect.isfunction(plain) else {}
    if is_method not in known:
        known[is_method] = Declaration(function)
    return known[is_method]


def body_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function that holds the code of a partial or of a callable object."""
    while isinstance(function, partial):
        function = function.func
    return function if inspect.isroutine(function) else type(function).__call__


def result_schema_of(function: Callable[..., Any]) -> dict[str, Any] | None:
    """None unless its annotation is a type that Pydantic knows."""
    with suppress(KeyError, NameError, AttributeError, SyntaxError, TypeError, PydanticUserError):
        return TypeAdapter(get_type_hints(body_of(function))["return"]).json_schema(mode="serialization")
    return None


def type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    """The annotations that can be resolved; one that cannot does not spoil the others."""
    namespace = getattr(inspect.unwrap(body_of(function)), "__globals__", {})
    hints: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():

        def holder() -> None: ...

        holder.__annotations__ = {} if parameter.annotation is parameter.empty else {name: parameter.annotation}
        try:
            hints |= get_type_hints(holder, namespace, include_extras=True)
        except (NameError, AttributeError, SyntaxError, TypeError):
            hints[name] = Any
    return hints


# LangChain's types are known by name here, so that a function without them does not import it.


def is_injected(hint: Any) -> bool:
    marks = [mark if isinstance(mark, type) else type(mark) for mark in (get_origin(hint) or hint, *get_args(hint)[1:])]
    return any(base.__name__ in ("InjectedToolArg", "ToolRuntime") for mark in marks for base in mark.__mro__)


def _is_config(hint: Any) -> bool:
    return any(getattr(option, "__name__", "") == "RunnableConfig" for option in (hint, *get_args(hint)))


def _is_private(parameter: inspect.Parameter) -> bool:
    return parameter.name.startswith("_") and parameter.default is not parameter.empty
