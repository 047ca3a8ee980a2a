"""The commands that forget, restore, pin or promote one memory."""

from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ...formats.text import shorten
from ..options import AsJson, Directory, MemoryId, Namespace, open_memory
from ..output import report, table

if TYPE_CHECKING:
    from ...memory.forgetting.report import Forgotten

commands = typer.Typer()


@commands.command()
def forget(
    id: Annotated[str | None, typer.Argument(help="A memory's id.")] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase it for good, with what it came from and its copies.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --purge: erase the whole namespace.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List all that would go, and change nothing.")] = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Take a memory out of recall. `restore` brings it back, unless it was purged."""
    if everything == bool(id) or (everything and not purge):
        raise InputError("Give a memory's id, or --all --purge to erase the whole namespace.")
    with open_memory(directory, namespace) as memory:
        if id:
            gone = memory.forget(id, purge=purge, dry_run=dry_run)
            done = ("Would erase" if purge else "Would forget") if dry_run else "Erased" if purge else "Forgot"
            report({"id": id, "purged": purge and not dry_run, **vars(gone)}, f"{done} {id}{_details(gone)}", as_json)
        else:
            count = memory.forget_all(dry_run=dry_run)
            text = f"{'Would erase' if dry_run else 'Erased'} {count} memories and all else of {memory.namespace!r}"
            report({"purged": count, "dry_run": dry_run}, text, as_json)


def _details(gone: "Forgotten") -> str:
    if len(gone.items) == 1 and not gone.dry_run:
        return ""
    rows = ((item.kind, item.outcome, item.namespace, item.id, shorten(item.text, 70)) for item in gone.items)
    listed = table(("WHAT", "OUTCOME", "NAMESPACE", "ID", "TEXT"), rows)
    totals = []
    for kind, counts in gone.totals.items():
        totals.append(f"{kind}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return f"\n{listed}\nIn all, {'; '.join(totals)}."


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
