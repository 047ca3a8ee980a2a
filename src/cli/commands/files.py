"""The commands that move memories to and from files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...memory.internals import store_of
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import report

if TYPE_CHECKING:
    from ...memory.memory import Memory

commands = typer.Typer()


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="The JSON Lines file to write, or the folder for --skills.")],
    procedures: Annotated[bool, typer.Option("--procedures", help="Only the procedures.")] = False,
    skills: Annotated[bool, typer.Option("--skills", help="A folder with a SKILL.md for each procedure.")] = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Write a namespace to a file. It holds memories, links, history, beliefs and runs."""
    with open_memory(directory, namespace) as memory:
        count = _write_skills(memory, file) if skills else memory.export(file, procedures_only=procedures)
    what = "skills" if skills else "memories"
    report({what: count, "file": file}, f"Exported {count} {what} to {file}", as_json)


def _write_skills(memory: "Memory", folder: Path) -> int:
    from ...procedures.runbooks.exporting import write_skills
    from ...procedures.store.library import Library

    return len(write_skills(Library(store_of(memory)), folder))


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="Our export, ChatGPT's or Claude's, messages, or rows with a `text`.")],
    trust: Annotated[bool, typer.Option("--trust", help="Its procedures may run unattended at once.")] = False,
    model: Annotated[str | None, typer.Option(help="Learn facts from conversations with it, a request each.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Add the memories of a file. Importing it twice adds nothing."""
    with open_memory(directory, namespace) as memory:
        imported = memory.import_(file, trust=trust, model=model, progress=True)
    counts = f"Imported {imported.added} memories; {imported.skipped} were here already."
    report(imported, "\n".join([counts, *imported.procedures]), as_json)


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The SQLite file to write.")],
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Copy the whole store, while others write."""
    with open_memory(directory, namespace) as memory:
        memory.backup(file)
    report({"file": file}, f"Backed up to {file}. To restore it, put it in a data folder as memory.db.", as_json)


@commands.command()
def sync(
    folder: Annotated[
        Path | None, typer.Argument(help="Where the notes are. Default: here, and the data folder")
    ] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Index MEMORY.md and memory/*.md. It also sends the vector index what it lacks."""
    from ...memory.upkeep.notes import sync_notes

    with open_memory(directory, namespace) as memory:
        store = store_of(memory)
        notes = sync_notes(store, [folder] if folder else [Path(), store.database.directory])
        for each in store.every_namespace():
            each.vectors.repair()
        index = store.vectors.status()
    text = f"{notes.files} files: {notes.added} notes added, {notes.removed} removed.\n"
    text += f"Vector index: {index.index}, {index.mode}, {index.pending} changes pending."
    report({"notes": notes, "vector_index": index}, text, as_json)
    raise typer.Exit(int(index.mode == "Fallback"))
