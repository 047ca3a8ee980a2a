"""The options of every command that takes tools."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .streams import reserve_stdout

if TYPE_CHECKING:
    from ..tools.sources import ToolSources

ToolFiles = Annotated[
    list[Path] | None, typer.Option("--tools", metavar="FILE.py", help="A Python file of tools. Repeatable.")
]
Docs = Annotated[
    list[Path] | None,
    typer.Option("--docs", metavar="PATH", help="A file or folder of documents to search. Repeatable."),
]
McpConfigs = Annotated[
    list[Path] | None, typer.Option("--mcp", metavar="CONFIG.json", help="A file that lists MCP servers. Repeatable.")
]
OpenApiSpecs = Annotated[
    list[str] | None,
    typer.Option("--openapi", metavar="SPEC", help="An OpenAPI spec or plugin manifest: a file or URL. Repeatable."),
]
NoBuiltinTools = Annotated[
    bool, typer.Option("--no-builtin-tools", help="Leave out the built-in tools and those of installed packages.")
]


def tool_sources(
    files: list[Path] | None,
    docs: list[Path] | None,
    mcp: list[Path] | None,
    openapi: list[str] | None,
    no_builtin_tools: bool,
) -> "ToolSources":
    """What the flags name. From here on, whatever a tool prints goes to stderr."""
    from ..tools.sources import ToolSources

    reserve_stdout()
    places = {"files": files, "docs": docs, "mcp": mcp, "openapi": openapi}
    return ToolSources.model_validate({**places, "builtin": not no_builtin_tools})
