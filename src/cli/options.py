"""The options that every command takes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..memory.memory import Memory

Directory = Annotated[Path | None, typer.Option("--dir", help="The data folder. Default: ./agent_data")]
Namespace = Annotated[str | None, typer.Option("--namespace", help="The namespace. Default: default")]
RunName = Annotated[str, typer.Argument(help="A run's id, the start of one, or `last`.")]
MemoryId = Annotated[str, typer.Argument(help="A memory's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def open_memory(directory: Path | None, namespace: str | None) -> "Memory":
    from ..memory.memory import Memory

    return Memory(directory, namespace=namespace)
