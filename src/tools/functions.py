"""A Python function as a tool. It is called directly, unless LangChain is there to watch or to fill an argument."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, get_type_hints
from weakref import WeakKeyDictionary

from docstring_parser import parse as parse_docstring
from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from .arguments import model_problems, schema_problems
from .schemas import Schema, as_parameters, schema_of
from .tool import Implementation, Tool

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool

_TRACING = ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2")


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


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.declaration = declaration_of(function)
        self._function = function

    def parameters(self) -> Schema:
        return schema_of(self.declaration.model, self.declaration.takes_more)

    def problems(self, args: dict[str, Any]) -> list[str]:
        return model_problems(self.declaration.model, args)

    def run(self, tool: Tool, args: dict[str, Any], config: "RunnableConfig | None", prefer_async: bool) -> Any:
        if self.declaration.wants_config or _is_watched(config):
            return _through_langchain(tool).run(tool, args, config, prefer_async)
        return self._apply(dict(self.declaration.model.model_validate(args)), None)

    def as_langchain(self, tool: Tool) -> "BaseTool":
        from .langchain_tools import parcel_tool

        return parcel_tool(tool, self.declaration.model, self._apply, self.declaration.is_async)

    def _apply(self, given: dict[str, Any], config: "RunnableConfig | None") -> Any:
        given |= dict.fromkeys(self.declaration.wants_config, config)
        positional = []
        for parameter in self.declaration.parameters:
            if parameter.kind == parameter.VAR_POSITIONAL:
                positional += given.pop(parameter.name, [])
            elif parameter.kind != parameter.KEYWORD_ONLY:
                positional.append(given.pop(parameter.name, parameter.default))
        return self._function(*positional, **given)


class RemoteFunction:
    """A server's tool: a JSON schema, and a function that sends it the arguments."""

    def __init__(self, schema: Schema, send: Callable[[dict[str, Any]], Any]) -> None:
        self._schema: Schema = {"type": "object", "properties": {}} | schema
        self._send = send

    def parameters(self) -> Schema:
        return as_parameters(self._schema)

    def problems(self, args: dict[str, Any]) -> list[str]:
        return schema_problems(self._schema, args)

    def run(self, tool: Tool, args: dict[str, Any], config: "RunnableConfig | None", prefer_async: bool) -> Any:
        if _is_watched(config):
            return _through_langchain(tool).run(tool, args, config, prefer_async)
        return self._send(args)

    def as_langchain(self, tool: Tool) -> "BaseTool":
        from .langchain_tools import parcel_tool

        return parcel_tool(tool, tool.parameters, lambda given, config: self._send(given), is_async=False)


def _through_langchain(tool: Tool) -> Implementation:
    from .langchain_tools import LangChainTool

    return LangChainTool(tool.langchain)


def _is_watched(config: "RunnableConfig | None") -> bool:
    """Whether LangChain has something to pass on: this config, that of a chain around us, a tracer or a hook."""
    if config or any(os.environ.get(name) for name in _TRACING):
        return True
    if "langchain_core.runnables.config" not in sys.modules:
        return False
    from langchain_core.callbacks import CallbackManager
    from langchain_core.runnables.config import var_child_runnable_config

    return bool(var_child_runnable_config.get() or CallbackManager.configure().handlers)


def body_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function that holds the code of a partial or of a callable object."""
    while isinstance(function, partial):
        function = function.func
    return function if inspect.isroutine(function) else type(function).__call__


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
