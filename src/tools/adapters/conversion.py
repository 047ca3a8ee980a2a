"""Turns whatever users call a tool into a `Tool`."""

import inspect
import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from ...errors import InputError
from ...formats.text import digest
from ..tool import Tool
from .agent_tool import AgentTool
from .declarations import body_of
from .functions import Function

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool, BaseToolkit

logger = logging.getLogger(__name__)

ToolLike: TypeAlias = "BaseTool | BaseToolkit | AgentTool | Tool | Callable[..., Any]"

_LONGEST_NAME = 64  # what hosted models accept


def is_tool_object(thing: object) -> TypeGuard[ToolLike]:
    return isinstance(thing, AgentTool | Tool) or _is_langchains(thing)


def _is_langchains(thing: object) -> "TypeGuard[BaseTool | BaseToolkit]":
    module = sys.modules.get("langchain_core.tools.base")  # until it is imported, nothing can be one of its tools
    return module is not None and isinstance(thing, module.BaseTool | module.BaseToolkit)


def as_tools(things: Iterable[ToolLike]) -> Iterator[Tool]:
    for thing in {id(thing): thing for thing in things}.values():
        if isinstance(thing, Tool):
            yield thing
        elif isinstance(thing, AgentTool):
            tool = function_tool(thing.func, thing.name, thing.description)
            asks = thing.user_permission_required
            rule = asks if callable(asks) else None
            yield replace(tool, read_only=thing.read_only is True, asks_first=bool(asks), asks_when=rule)
        elif _is_langchains(thing):
            from .langchain_tools import from_langchain

            yield from map(from_langchain, thing.get_tools() if hasattr(thing, "get_tools") else [thing])
        elif callable(thing) and not inspect.isclass(thing):
            yield function_tool(thing)
        else:
            raise InputError(f"{thing!r:.80} is not a tool. Give a function, a LangChain tool or an AgentTool.")


def from_source(source: str, things: Iterable[ToolLike]) -> list[Tool]:
    """Tools that can say where they came from."""
    return [replace(tool, source=source) for tool in as_tools(things)]


def function_tool(function: Callable[..., Any], name: str = "", description: str = "") -> Tool:
    own_name = body_of(function).__name__
    name = name or safe_name(type(function).__name__ if own_name == "__call__" else own_name)
    try:
        implementation = Function(function)
    except ValueError as error:
        raise InputError(f"Cannot read the arguments of the tool {name!r}: {error}.") from error
    tool = Tool(name, description or implementation.declaration.description or name.replace("_", " "), implementation)
    return next(as_tools([tool.langchain])) if implementation.declaration.has_injected else tool


def safe_name(text: str) -> str:
    """`text` as a name that every model provider accepts. What has to be left out is made up for by a hash."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_")
    if not name[:1].isalpha():
        name = f"tool_{name}".rstrip("_")
    if text.isascii() and len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 7]}_{digest(text, length=6)}"


def with_unique_names(tools: Iterable[Tool]) -> list[Tool]:
    """Of the tools that share a name, a server's is called after its server. Others are numbered, but for the first."""
    tools = list(tools)
    sources = {(tool.name, tool.source) for tool in tools}
    sharers = Counter(name for name, _ in sources)
    tools = [
        _renamed(tool, safe_name(f"{tool.server}_{tool.name}")) if tool.server and sharers[tool.name] > 1 else tool
        for tool in tools
    ]
    taken = {tool.name for tool in tools}
    named: dict[str, Tool] = {}
    for tool in tools:
        if tool.name in named:
            name = next(new for n in count(2) if (new := f"{tool.name[: _LONGEST_NAME - 4]}_{n}") not in taken)
            taken.add(name)
            tool = _renamed(tool, name)
        named[tool.name] = tool
    return list(named.values())


def _renamed(tool: Tool, name: str) -> Tool:
    which = "The later one" if tool.source == Tool.source else f"The one from {tool.source}"
    logger.warning("Two tools are called %s. %s is now called %s.", tool.name, which, name)
    return replace(tool, name=name)
