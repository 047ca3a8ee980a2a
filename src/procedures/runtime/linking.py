"""What the names in a program stand for: tools, and other procedures."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...tools.tool import Tool
from ..source.program import Program
from ..source.python_text import function_name
from ..store.library import Library
from ..store.procedure import Procedure, signature


@dataclass(frozen=True)
class Links:
    tools: dict[str, Tool]
    """By the name that programs call them."""
    procedures: dict[str, Procedure]
    """Those that it calls, however deep."""
    missing: list[str]

    @property
    def programs(self) -> dict[str, Program]:
        return {name: procedure.program for name, procedure in self.procedures.items()}

    @property
    def has_side_effects(self) -> bool:
        return not all(tool.read_only for tool in self.tools.values())


def link(program: Program, tools: Mapping[str, Tool], library: Library) -> Links:
    """A tool goes before a procedure of its name. A retired procedure is missing."""
    links, wanted = Links({}, {}, []), set(program.calls)
    while wanted:
        links.tools.update(tools_called(wanted, tools))
        wanted -= links.tools.keys()
        found = {each.name: each for each in library.named(wanted) if not each.retired} if wanted else {}
        links.procedures.update(found)
        links.missing.extend(sorted(wanted - found.keys()))
        wanted = {name for each in found.values() for name in each.program.calls}
        wanted -= {*links.tools, *links.procedures, *links.missing}
    return links


def runnable(library: Library, tools: Mapping[str, Tool]) -> Iterator[tuple[Program, Links]]:
    """The trusted procedures that have all their tools here."""
    for procedure in (each for each in library.all() if each.trust == "trusted"):
        if not (links := link(procedure.program, tools, library)).missing:
            yield procedure.program, links


def signatures(program: Program, tools: Mapping[str, Tool]) -> dict[str, str]:
    called = tools_called(program.calls, tools)
    return {name: signature(tool.signature, read_only=tool.read_only) for name, tool in sorted(called.items())}


def tools_called(names: Iterable[str], tools: Mapping[str, Tool]) -> dict[str, Tool]:
    wanted = set(names)
    found = {name: tools[name] for name in wanted if name in tools}
    if len(found) < len(wanted):
        found = {function_name(name): tools[name] for name in tools if function_name(name) in wanted} | found
    return found
