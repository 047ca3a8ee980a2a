"""Where a run's tools come from, and opening them."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, field_validator

from ..formats.text import is_url
from ..memory.internals import settings_of

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from ..memory.memory import Memory
    from .tool import Tool

logger = logging.getLogger(__name__)

Place: TypeAlias = str | os.PathLike[str]
Places: TypeAlias = Place | Iterable[Place]


class ToolSources(BaseModel):
    """Plain JSON with absolute paths, so that `resume` and workers can open the same tools from any folder."""

    model_config = ConfigDict(frozen=True)

    files: tuple[str, ...] = ()
    docs: tuple[str, ...] = ()
    mcp: tuple[str, ...] = ()
    openapi: tuple[str, ...] = ()
    builtin: bool = True
    """The built-in tools that the settings switch on, and the tools of installed packages."""

    @field_validator("files", "docs", "mcp", "openapi", mode="before")
    @classmethod
    def _absolute(cls, places: Any) -> tuple[str, ...]:
        listed = [places] if isinstance(places, str | os.PathLike) else places or ()
        return tuple(dict.fromkeys(_absolute(os.fspath(place)) for place in listed))

    @property
    def is_default(self) -> bool:
        return self == ToolSources()

    def over(self, earlier: "ToolSources | None") -> "ToolSources":
        """`earlier`, with each kind of source that is given here in place of its own."""
        return (earlier or self).model_copy(update=self.model_dump(exclude_defaults=True))

    @contextmanager
    def open(self, memory: "Memory") -> Iterator[list["Tool"]]:
        """The tools, with unique names. Servers that they need run until the block ends."""
        from .adapters.conversion import with_unique_names
        from .adapters.python_files import installed_tools, tools_in_file

        with ExitStack() as servers:
            tools = [tool for path in self.files for tool in tools_in_file(Path(path))]
            tools += self._document_tools(memory)
            tools += self._remote_tools(servers, settings_of(memory).tools.timeout)
            if self.builtin:
                tools += installed_tools()
                tools += _builtin_tools(memory, taken={tool.name for tool in tools})
            yield with_unique_names(tools)

    def _remote_tools(self, servers: ExitStack, timeout: float) -> Iterator["Tool"]:
        for config in self.mcp:
            from .mcp.servers import mcp_tools

            yield from servers.enter_context(mcp_tools(Path(config), timeout))
        for spec in self.openapi:
            from .openapi.operations import openapi_tools

            yield from openapi_tools(spec, timeout)

    def _document_tools(self, memory: "Memory") -> list["Tool"]:
        from .adapters.conversion import from_source
        from .documents.search import document_search

        return from_source("documents", [document_search(memory, [*map(Path, self.docs)])] if self.docs else [])


def _builtin_tools(memory: "Memory", taken: set[str]) -> Iterator["Tool"]:
    from .builtin.selection import builtin_tools

    for tool in builtin_tools(settings_of(memory)):
        if tool.name in taken:
            logger.info("Your tool %s replaces the built-in one.", tool.name)
        else:
            yield tool


def _absolute(place: str) -> str:
    return place if is_url(place) else str(Path(place).expanduser().resolve())


@contextmanager
def open_tools(
    memory: "Memory",
    *,
    files: Places = (),
    docs: Places = (),
    mcp: Places = (),
    openapi: Places = (),
    builtin: bool = False,
) -> Iterator[list["BaseTool"]]:
    """The tools of the command line's flags, as LangChain tools that work until the `with` block ends.

    Args:
        memory: Holds the documents' index and gives the settings.
        files: Python files of tools.
        docs: Files and folders of documents, searched by the tool `search_documents`.
        mcp: JSON files that list MCP servers under `mcpServers`.
        openapi: OpenAPI specs or plugin manifests, as files or URLs.
        builtin: Add the built-in tools, and those of installed packages.
    """
    places = {"files": files, "docs": docs, "mcp": mcp, "openapi": openapi}
    with ToolSources.model_validate({**places, "builtin": builtin}).open(memory) as tools:
        yield [tool.langchain for tool in tools]
