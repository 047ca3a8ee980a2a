"""The options of every command that runs goals, and the exit code of each status."""

from dataclasses import dataclass
from typing import Annotated

import typer

Model = Annotated[
    str | None,
    typer.Option("--model", help="NAME, provider:NAME, local, local:PATH.gguf or local:OWNER/REPO/FILE.gguf"),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Approve every call that would ask first.")]
Allow = Annotated[
    list[str] | None, typer.Option("--allow", metavar="TOOL", help="Approve this tool's calls. May be repeated.")
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", min=1, max=256, help="Runs at a time.")]
NoMemory = Annotated[bool, typer.Option("--no-memory", help="Neither recall nor learn.")]

Plan = Annotated[
    bool | None,
    typer.Option(
        "--plan/--no-plan",
        help="Plan first, and revisit the plan after each task. The default for AGENT_OBJECTIVE.",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Run only reads, and list the side effects. Learn nothing.")]

EXIT_CODES = {"completed": 0, "failed": 1, "stopped": 3, "interrupted": 4, "waiting": 5}
CTRL_C_EXIT_CODE = 130


@dataclass(frozen=True)
class Budgets:
    max_steps: Annotated[int | None, typer.Option(help="Steps that a run may take. Default: 25")] = None
    max_tokens: Annotated[int | None, typer.Option(help="Tokens that a run may spend. Default: 200000")] = None
    max_cost: Annotated[float | None, typer.Option(help="US dollars that a run may spend.")] = None
    timeout: Annotated[float | None, typer.Option(help="Seconds that a run may take. Default: 900")] = None
