"""Turns whatever users call a tool into a LangChain tool, which carries our flags in its metadata."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Annotated, Any, TypeAlias, get_args, get_origin, get_type_hints

from docstring_parser import parse as parse_docstring
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, BaseToolkit, StructuredTool
from pydantic import ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from ..errors import InputError
from .agent_tool import AgentTool

ToolLike: TypeAlias = BaseTool | BaseToolkit | AgentTool | Callable[..., Any]

READ_ONLY = "read_only"
ASKS_FIRST = "user_permission_required"
ALWAYS_ASKS = "always_asks"  # no standing approval covers it
SOURCE = "source"
MEMORY_TOOL = "reads_memory"  # what such a tool gives is no new evidence
MAX_NAME = 64  # what hosted models accept


def as_langchain_tools(things: Iterable[ToolLike]) -> Iterator[BaseTool]:
    for thing in things:
        if isinstance(thing, BaseTool):
            yield thing
        elif isinstance(thing, BaseToolkit):
            yield from thing.get_tools()
        elif isinstance(thing, AgentTool):
            flags = {READ_ONLY: thing.read_only, ASKS_FIRST: thing.user_permission_required}
            yield labelled(_from_function(thing.func, thing.name, thing.description), flags)
        elif callable(thing) and not inspect.isclass(thing):
            yield _from_function(thing)
        else:
            raise InputError(f"{thing!r:.80} is not a tool. Give a function, a LangChain tool or an AgentTool.")


def from_source(source: str, things: Iterable[ToolLike]) -> list[BaseTool]:
    """Tools that can say where they came from."""
    return [labelled(tool, {SOURCE: source}) for tool in as_langchain_tools(things)]


def labelled(tool: BaseTool, labels: dict[str, Any]) -> BaseTool:
    """A copy of `tool` with more metadata."""
    return tool.model_copy(update={"metadata": (tool.metadata or {}) | labels})


def safe_name(text: str) -> str:
    """`text` as a name that every model provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_")[:MAX_NAME] or "tool"


def type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    """The annotations that can be resolved; one that cannot does not spoil the others."""
    namespace = getattr(inspect.unwrap(_body(function)), "__globals__", {})
    hints: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():

        def holder() -> None: ...

        holder.__annotations__ = {} if parameter.annotation is parameter.empty else {name: parameter.annotation}
        try:
            hints |= get_type_hints(holder, namespace, include_extras=True)
        except (NameError, AttributeError, SyntaxError, TypeError):
            hints[name] = Any
    return hints


def _body(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function that holds the code of a partial or of a callable object."""
    while isinstance(function, partial):
        function = function.func
    return function if inspect.isroutine(function) else type(function).__call__


def _from_function(function: Callable[..., Any], name: str = "", description: str = "") -> BaseTool:
    """LangChain's own conversion refuses functions with no docstring, and garbles `*args` and `**kwargs`."""
    body = _body(function)
    name = name or safe_name(type(function).__name__ if body.__name__ == "__call__" else body.__name__)
    try:
        signature, hints = inspect.signature(function), type_hints(function)
    except ValueError as error:
        raise InputError(f"Cannot read the arguments of the tool {name!r}: {error}.") from error
    docstring = parse_docstring(inspect.getdoc(body) or "")
    notes = {entry.arg_name: entry.description for entry in docstring.params}
    bound = function.keywords if isinstance(function, partial) else {}
    parameters = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD and p.name not in bound]
    wants_config = [p.name for p in parameters if hints.get(p.name) in (RunnableConfig, RunnableConfig | None)]
    fields = {p.name: _field(p, hints, notes.get(p.name)) for p in parameters if p.name not in wants_config}
    takes_more = any(p.kind == p.VAR_KEYWORD for p in signature.parameters.values())

    def run(given: dict[str, Any], config: RunnableConfig) -> Any:
        given |= dict.fromkeys(wants_config, config)
        positional = []
        for parameter in parameters:
            if parameter.kind == parameter.VAR_POSITIONAL:
                positional += given.pop(parameter.name, [])
            elif parameter.kind != parameter.KEYWORD_ONLY:
                positional.append(given.pop(parameter.name, parameter.default))
        return function(*positional, **given)

    async def run_async(given: dict[str, Any], config: RunnableConfig) -> Any:
        result = run(given, config)
        return await result if inspect.isawaitable(result) else result

    is_async = inspect.iscoroutinefunction(body) or inspect.iscoroutinefunction(inspect.unwrap(body))
    rules = ConfigDict(arbitrary_types_allowed=True, extra="allow" if takes_more else "forbid")
    return ParcelTool(
        name=name,
        description=description or (docstring.description or "").strip() or name.replace("_", " "),
        args_schema=create_model(name, __config__=rules, **fields),
        func=None if is_async else run,
        coroutine=run_async if is_async else None,
    )


def _field(parameter: inspect.Parameter, hints: dict[str, Any], note: str | None) -> Any:
    hint = hints.get(parameter.name, Any)
    default = ... if parameter.default is parameter.empty else parameter.default
    if get_origin(hint) is Annotated:
        note = next((extra for extra in get_args(hint)[1:] if isinstance(extra, str)), note)
    if parameter.kind == parameter.VAR_POSITIONAL:
        hint, default = list[hint], []  # type: ignore[valid-type]
    if note and not isinstance(default, FieldInfo):
        default = Field(default, description=note)
    return hint, default


class ParcelTool(StructuredTool):
    """Hands its function all validated arguments as one dict, `given`, whatever they are called."""

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[str, ...], dict[str, Any]]:
        if isinstance(tool_input, str):
            tool_input = dict.fromkeys(list(self.args)[:1], tool_input)
        # In one parcel, because LangChain overwrites arguments called `config` or `callbacks` with its own.
        return (), {"given": self._parse_input(tool_input, tool_call_id)}
