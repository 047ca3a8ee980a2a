"""The `tools` command."""

from typing import TYPE_CHECKING, Any

import typer

from ...formats.text import shorten
from ..option_groups import with_option_groups
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import report, table
from ..tool_options import ToolOptions

if TYPE_CHECKING:
    from ...tools.tool import Tool

commands = typer.Typer()

_SUMMARY_CHARS = 73


@commands.command("tools")
@with_option_groups
def list_tools(
    *,
    tool_options: ToolOptions,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """List the tools that a run with the same options would have."""
    sources = tool_options.sources()
    with open_memory(directory, namespace) as memory, sources.open(memory) as opened:
        tools = list(opened)
    text = table(("NAME", "EFFECT", "SOURCE", "DESCRIPTION"), map(_row, tools)) if tools else "There are no tools."
    report([_entry(tool) for tool in tools], text, as_json)


def _row(tool: "Tool") -> tuple[str, ...]:
    effect = "asks first" if tool.asks_first else "read-only" if tool.read_only else "side effects"
    summary = tool.description.strip().partition("\n")[0]
    return tool.name, effect, tool.source, shorten(summary, _SUMMARY_CHARS)


def _entry(tool: "Tool") -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "read_only": tool.read_only,
        "user_permission_required": tool.asks_first,
        "source": tool.source,
    }
