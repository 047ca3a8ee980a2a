"""The tools of one agent, and the choice among them."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ..errors import InputError, NotFoundError, did_you_mean
from ..memory.internals import settings_of, store_of
from .adapters.conversion import ToolLike, as_tools, is_tool_object, safe_name, with_unique_names
from .tool import Tool
from .uses import record_uses

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from ..memory.memory import Memory
    from .choice import ToolChoice

_NAMES_SHOWN = 30


class ToolSet(Mapping[str, Tool]):
    """An agent's tools by name, and the choice among them. Threads may share one."""

    def __init__(self, tools: Iterable[ToolLike], memory: "Memory") -> None:
        given: Iterable[Any] = [tools] if is_tool_object(tools) or callable(tools) else tools
        timeout = settings_of(memory).tools.timeout
        self._store = store_of(memory)
        self._tools = {tool.name: replace(tool, timeout=timeout) for tool in with_unique_names(as_tools(given))}
        self._lock = threading.Lock()
        self._choice: ToolChoice | None = None

    def __getitem__(self, name: str) -> Tool:
        return self._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def require(self, name: str) -> Tool:
        """Also by the name that its server gives it."""
        if name not in self._tools and safe_name(str(name)) in self._tools:
            return self._tools[safe_name(str(name))]
        if name not in self._tools:
            names = ", ".join(list(self._tools)[:_NAMES_SHOWN]) + (", ..." if len(self._tools) > _NAMES_SHOWN else "")
            hint = did_you_mean(str(name), self._tools)
            raise NotFoundError(f"There is no tool {name!r}.{hint} The tools are: {names or 'none'}.")
        return self._tools[name]

    def rank(self, query: str, k: int) -> list[str]:
        """The names of the `k` tools that best fit a task, best first."""
        if k < 0:
            raise InputError(f"k must not be negative, but is {k}.")
        return self.register().rank(query, k) if k and self._tools else []

    def record_use(self, query: str, name: str, ok: bool = True) -> None:
        self.record_uses(query, {name: ok})

    def record_uses(self, query: str, served: Mapping[str, bool]) -> None:
        """Note in one write which tools did, or did not, serve a task."""
        record_uses(self._store, query, {self.require(name).name: ok for name, ok in served.items()})

    def register(self) -> "ToolChoice":
        """Put the tools into procedural memory, once."""
        from .choice import ToolChoice

        with self._lock:
            if self._choice is None:
                descriptions = {name: tool.description for name, tool in self._tools.items()}
                self._choice = ToolChoice(self._store, descriptions)
            return self._choice


class Toolbox:
    """Tools, and a choice among them that improves with each recorded use.

    Args:
        tools: Functions, LangChain tools and toolkits, and `AgentTool`s.
        memory: Where the tools and their uses are remembered.
    """

    def __init__(self, tools: Iterable[ToolLike], memory: "Memory") -> None:
        self._tools = _behind[self] = ToolSet(tools, memory)

    def choose(self, query: str, k: int = 5) -> list["BaseTool"]:
        """The `k` tools that best fit a task, best first."""
        return [self._tools[name].langchain for name in self._tools.rank(query, k)]

    def record_use(self, query: str, name: str, ok: bool = True) -> None:
        """Remember that the tool `name` did, or did not, serve this task."""
        self._tools.register()
        self._tools.record_use(query, name, ok)


_behind: WeakKeyDictionary[Toolbox, ToolSet] = WeakKeyDictionary()


def tool_set(tools: Iterable[ToolLike] | Toolbox | ToolSet, memory: "Memory") -> ToolSet:
    """The set that stands behind a `Toolbox`, or a new one."""
    if isinstance(tools, Toolbox):
        return _behind[tools]
    return tools if isinstance(tools, ToolSet) else ToolSet(tools, memory)
