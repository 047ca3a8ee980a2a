"""The `tools` command."""

from typing import TYPE_CHECKING, Any

import typer

from ..options import AsJson, Directory, Namespace, open_memory
from ..output import report, table
from ..tool_options import Docs, McpConfigs, NoBuiltinTools, OpenApiSpecs, ToolFiles, tool_sources

if TYPE_CHECKING:
    from ...tools.tool import Tool

commands = typer.Typer()

_SUMMARY_CHARS = 70


@commands.command("tools")
def list_tools(
    files: ToolFiles = None,
    docs: Docs = None,
    mcp: McpConfigs = None,
    openapi: OpenApiSpecs = None,
    no_builtin_tools: NoBuiltinTools = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """List the tools that a run with the same options would have."""
    sources = tool_sources(files, docs, mcp, openapi, no_builtin_tools)
    with open_memory(directory, namespace) as memory, sources.open(memory) as opened:
        tools = list(opened)
    text = table(("NAME", "EFFECT", "SOURCE", "DESCRIPTION"), map(_row, tools)) if tools else "There are no tools."
    report([_entry(tool) for tool in tools], text, as_json)


def _row(tool: "Tool") -> tuple[str, ...]:
    effect = "asks first" if tool.asks_first else "read-only" if tool.read_only else "side effects"
    summary = tool.description.strip().partition("\n")[0]
    return tool.name, effect, tool.source, summary[:_SUMMARY_CHARS] + ("..." if summary[_SUMMARY_CHARS:] else "")


def _entry(tool: "Tool") -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "read_only": tool.read_only,
        "user_permission_required": tool.asks_first,
        "source": tool.source,
    }
