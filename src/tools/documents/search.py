"""The tool that searches the given documents, and no others."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...memory.internals import settings_of, store_of
from ..adapters.agent_tool import AgentTool
from .index import DocumentIndex
from .versions import SEARCH_TOOL

if TYPE_CHECKING:
    from ...memory.memory import Memory
    from ...memory.records import Hit


def document_search(memory: "Memory", roots: Sequence[Path]) -> AgentTool:
    """Brings the index of `roots` up to date first."""
    # A root inside another is indexed with it.
    outermost = [root for root in roots if not any(other in root.parents for other in roots) or not root.exists()]
    indexes = [DocumentIndex(store_of(memory), root) for root in outermost]
    for index in indexes:
        index.update()
    count = settings_of(memory).tools.passages

    def search_documents(query: str) -> str:
        hits = [hit for index in indexes for hit in memory.recall(query, k=count, kind="document", tags=[index.tag])]
        hits = sorted(hits, key=lambda hit: -hit.score)[:count]
        return "\n\n".join(map(_shown, hits)) or "No passage matches."

    return AgentTool(
        SEARCH_TOOL, search_documents, "Search the user's documents. Gives the best passages.", read_only=True
    )


def _shown(hit: "Hit") -> str:
    return f"[{hit.metadata.get('place')}] {hit.title or ''}".rstrip() + f"\n{hit.text}"
