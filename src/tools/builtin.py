"""The tools that every agent can have."""

from collections.abc import Callable, Iterator
from typing import Any

from ..settings.schema import Settings
from .agent_tool import AgentTool
from .calculator import calculator
from .workspace import Workspace

BUILT_IN = "built-in"


def builtin_tools(settings: Settings) -> Iterator[AgentTool]:
    """Those that the settings switch on."""
    workspace = Workspace(settings.tools.workspace or settings.directory / "workspace", settings.directory)
    functions: list[Callable[..., Any]] = [calculator]
    functions += [workspace.list_files, workspace.read_file, workspace.write_file]
    if settings.tools.search != "none":
        from .web.pages import PageReader
        from .web.search import WebSearch

        functions += [WebSearch(settings.tools).web_search, PageReader(settings.tools.private_hosts).read_page]
    for function in functions:
        if function.__name__ in settings.tools.builtin:
            writes = function == workspace.write_file
            yield AgentTool(function.__name__, function, "", user_permission_required=writes, read_only=not writes)
