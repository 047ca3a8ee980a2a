"""The tools that every agent can have."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...settings.schema import Settings
from ..adapters.conversion import function_tool
from ..tool import Tool
from .calculator import calculator
from .workspace import Workspace

BUILT_IN = "built-in"


def builtin_tools(settings: Settings) -> Iterator[Tool]:
    """Those that the settings switch on."""
    chosen = settings.tools
    files = Workspace.of(settings)

    def offered(*functions: Callable[..., Any], **flags: Any) -> Iterator[Tool]:
        wanted = (function for function in functions if function.__name__ in chosen.builtin)
        return (replace(function_tool(function), source=BUILT_IN, **flags) for function in wanted)

    yield from offered(calculator, files.list_files, files.search_files, read_only=True)
    yield from offered(files.read_file, read_only=True, added_arguments=("first_line", "last_line"), stamp=files.stamp)
    yield from offered(files.write_file, asks_first=True, stamp=files.stamp)
    yield from offered(files.edit_file, asks_first=True)
    if chosen.search != "none":
        from .web.pages import PageReader
        from .web.search import WebSearch

        web = WebSearch(chosen).web_search, PageReader(chosen.private_hosts, contact=chosen.contact).read_page
        yield from offered(*web, read_only=True, takes_secrets=False)
    if chosen.shell:
        from .shell import Shell

        shell = function_tool(Shell(files.root, chosen.timeout).shell)
        yield replace(shell, source=BUILT_IN, asks_first=True, always_asks=True)
