"""The options of every command that takes tools."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .streams import reserve_stdout

if TYPE_CHECKING:
    from ..tools.sources import ToolSources


@dataclass(frozen=True)
class ToolOptions:
    files: Annotated[
        list[Path] | None, typer.Option("--tools", metavar="FILE.py", help="A Python file of tools. Repeatable.")
    ] = None
    docs: Annotated[
        list[Path] | None,
        typer.Option("--docs", metavar="PATH", help="A file or folder of documents to search. Repeatable."),
    ] = None
    mcp: Annotated[
        list[Path] | None,
        typer.Option("--mcp", metavar="CONFIG.json", help="A file that lists MCP servers. Repeatable."),
    ] = None
    openapi: Annotated[
        list[str] | None,
        typer.Option(
            "--openapi", metavar="SPEC", help="An OpenAPI spec or plugin manifest: a file or URL. Repeatable."
        ),
    ] = None
    no_builtin_tools: Annotated[
        bool, typer.Option("--no-builtin-tools", help="Leave out the built-in tools and those of installed packages.")
    ] = False

    def sources(self) -> "ToolSources":
        """What they name. From here on, whatever a tool prints goes to stderr."""
        from ..tools.sources import ToolSources

        reserve_stdout()
        places = {"files": self.files, "docs": self.docs, "mcp": self.mcp, "openapi": self.openapi}
        return ToolSources.model_validate({**places, "builtin": not self.no_builtin_tools})
