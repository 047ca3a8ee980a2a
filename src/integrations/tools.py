"""Tools with which any agent remembers and recalls on purpose."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.runtime import get_runtime

from ..errors import InputError
from ..memory import writing
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..memory.provenance import OUTDATED
from ..memory.recall import Search
from ..memory.recall import recall as recall_from
from ..memory.records import STORE_ITEM, Hit
from ..memory.tables.records import records
from ..system import clock
from ..tools.adapters.langchain_tools import MEMORY_TOOL, READ_ONLY
from .namespaces import Namespaces

_NO_STORE_ITEMS = (records.c.type.is_distinct_from(STORE_ITEM),)


def memory_tools(memory: Memory, namespace: str | None = None) -> list[BaseTool]:
    """The tools `remember` and `recall`. `namespace` is a template such as `user/{user_id}`, filled for each call."""
    namespaces = Namespaces(memory, namespace)

    def remember(text: str, config: RunnableConfig, tags: list[str] | None = None) -> str:
        """Store a fact or a preference for later, as one sentence that stands alone."""
        store = store_of(namespaces.memory_for(config, _context()))
        try:
            draft = writing.draft(store, {"text": text, "tags": tags, "origin": "agent"})
        except InputError as error:
            raise ToolException(str(error)) from error
        [item] = store.prepare([draft])
        with store.write() as transaction:
            return f"Remembered {writing.integrate_once(transaction, item).id}"

    def recall(query: str, config: RunnableConfig, k: int = 5) -> str:
        """Search the long-term memory for facts, preferences and earlier events."""
        search = Search.of(query, k=max(1, min(k, 50)), where=_NO_STORE_ITEMS, distinct=True)
        hits = recall_from(store_of(namespaces.memory_for(config, _context())), search)
        return "\n".join(map(_line, hits)) or "Nothing is remembered about this."

    return [
        StructuredTool.from_function(remember, handle_tool_error=True, metadata={MEMORY_TOOL: True}),
        StructuredTool.from_function(recall, metadata={READ_ONLY: True, MEMORY_TOOL: True}),
    ]


def _line(hit: Hit) -> str:
    return f"- {hit.text} ({hit.id}, {clock.local_day(hit.at)}{', outdated' if OUTDATED in hit.details else ''})"


def _context() -> Any:
    try:
        return getattr(get_runtime(), "context", None)
    except (RuntimeError, KeyError):  # called outside a graph
        return None
