"""The commands that change one memory's standing."""

from typing import Annotated

import typer

from ...errors import InputError
from ..options import AsJson, Directory, MemoryId, Namespace, open_memory
from ..output import report

commands = typer.Typer()


@commands.command()
def forget(
    id: Annotated[str | None, typer.Argument(help="A memory's id.")] = None,
    purge: Annotated[bool, typer.Option("--purge", help="Erase it for good, with every copy of its text.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --purge: erase the whole namespace.")] = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Take a memory out of recall. `restore` brings it back, unless it was purged."""
    if everything == bool(id) or (everything and not purge):
        raise InputError("Give a memory's id, or --all --purge to erase the whole namespace.")
    with open_memory(directory, namespace) as memory:
        if id:
            memory.forget(id, purge=purge)
            report({"id": id, "purged": purge}, f"{'Erased' if purge else 'Forgot'} {id}", as_json)
        else:
            count = memory.forget_all()
            report({"purged": count}, f"Erased {count} memories and all else of {memory.namespace!r}", as_json)


@commands.command()
def restore(id: MemoryId, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Bring a memory back. It may be archived, forgotten, merged or superseded."""
    with open_memory(directory, namespace) as memory:
        report(memory.restore(id), f"Restored {id}", as_json)


@commands.command()
def pin(id: MemoryId, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Protect a memory from cleanup."""
    with open_memory(directory, namespace) as memory:
        report(memory.update(id, pinned=True), f"Pinned {id}", as_json)


@commands.command()
def unpin(id: MemoryId, directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False) -> None:
    """Undo `pin`."""
    with open_memory(directory, namespace) as memory:
        report(memory.update(id, pinned=False), f"Unpinned {id}", as_json)


@commands.command()
def promote(
    id: Annotated[str, typer.Option("--id", help="A memory's id.")],
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Move a memory up one layer."""
    with open_memory(directory, namespace) as memory:
        record = memory.promote(id)
    report(record, f"{id} is in the {record.layer} layer", as_json)
