"""The commands of the concept graph."""

from typing import TYPE_CHECKING, Annotated

import typer

from ...formats.text import shorten
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import report, table

if TYPE_CHECKING:
    from ...memory.graph import Neighbour

commands = typer.Typer()

Node = Annotated[str, typer.Argument(help="A memory's id, or an entity's name or alias.")]


@commands.command()
def entity(
    name: Annotated[str, typer.Argument(help="Its name.")],
    aliases: Annotated[list[str] | None, typer.Option("--alias", help="Another name for it. Repeatable.")] = None,
    text: Annotated[str | None, typer.Option(help="What it is.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Add an entity to the concept graph, or give one more aliases."""
    with open_memory(directory, namespace) as memory:
        record = memory.entity(name, aliases or (), text)
    report(record, f"Entity {record.id}: {record.title}", as_json)


@commands.command()
def link(
    source: Node,
    target: Node,
    type: Annotated[str, typer.Option("--type", "-t", help="What kind of link it is.")] = "related",
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Link two memories. Recall follows links."""
    with open_memory(directory, namespace) as memory:
        memory.link(source, target, type)
    report({"source": source, "target": target, "type": type}, f"Linked: {source} {type} {target}", as_json)


@commands.command()
def neighbours(id: Node, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """List what a memory is linked to, mentions, or is mentioned by."""
    with open_memory(directory, namespace) as memory:
        found = memory.neighbours(id)
    report(found, _table(found) if found else "It has no neighbours.", as_json)


@commands.command()
def path(
    source: Node, target: Node, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False
) -> None:
    """Find the fewest steps between two memories."""
    with open_memory(directory, namespace) as memory:
        found = memory.path(source, target)
    report(found, "They are not connected within six steps." if found is None else _table(found), as_json)


def _table(found: "list[Neighbour]") -> str:
    rows = ((n.type, n.direction, n.memory.id, shorten(n.memory.text, 70)) for n in found)
    return table(("LINK", "WAY", "MEMORY", "TEXT"), rows)
