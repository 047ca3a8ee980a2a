"""The commands `teach`, `feedback` and `procedures`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...memory.handle import settings_of, store_of
from ...text import shorten
from ..options import AsJson, Directory, Namespace, RunName, open_memory
from ..output import report, table
from ..tool_options import Docs, McpConfigs, NoBuiltinTools, OpenApiSpecs, ToolFiles, tool_sources

if TYPE_CHECKING:
    from ...agent.learning.overview import ProcedureView

commands = typer.Typer()


@commands.command()
def teach(
    file: Annotated[Path, typer.Argument(help="JSON Lines, each with `goal`, `calls` and `answer`.")],
    files: ToolFiles = None,
    docs: Docs = None,
    mcp: McpConfigs = None,
    openapi: OpenApiSpecs = None,
    no_builtin_tools: NoBuiltinTools = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Learn procedures from demonstrations. Only read-only tools are run."""
    from ...agent.learning.learner import Learner
    from ...agent.learning.overview import view
    from ...agent.learning.teaching import read_demonstrations
    from ...tools.toolbox import tool_set

    sources = tool_sources(files, docs, mcp, openapi, no_builtin_tools)
    with open_memory(directory, namespace) as memory, sources.open(memory) as tools:
        learner = Learner(store_of(memory))
        taught = [learner.conclude(shown) for shown in read_demonstrations(tool_set(tools, memory), file)]
        views = [view(conclusion.procedure, settings_of(memory)) for conclusion in taught if conclusion.procedure]
    report(views, "\n".join(note for conclusion in taught for note in conclusion.notes), as_json)


@commands.command()
def feedback(
    run: RunName,
    verdict: Annotated[Literal["good", "bad"], typer.Argument(help="Whether its answer was right.")],
    note: Annotated[str | None, typer.Option(help="What was wrong, or what to remember.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Confirm a run's procedure, or retire it."""
    from ...agent.debrief import give_feedback

    with open_memory(directory, namespace) as memory:
        notes = give_feedback(store_of(memory), run, verdict, note)
    report({"verdict": verdict, "learned": notes}, "\n".join(notes) or "Noted.", as_json)


@commands.command()
def procedures(
    id: Annotated[str | None, typer.Argument(help="Print this one in full.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """List the procedures with their success rates, or print one."""
    from ...agent.learning.library import Library
    from ...agent.learning.overview import view

    with open_memory(directory, namespace) as memory:
        library = Library(store_of(memory))
        views = [view(procedure, settings_of(memory)) for procedure in ([library.get(id)] if id else library.all())]
    if id:
        report(views[0], _in_full(views[0]), as_json)
        return
    rows = [(v.id, v.state, f"{v.successes}/{v.attempts} ({v.success_rate:.0%})", shorten(v.title, 70)) for v in views]
    empty = "There are no procedures yet. They come from runs that use tools, and from `teach`."
    report(views, table(("PROCEDURE", "STATE", "SUCCESSES", "GOAL"), rows) if views else empty, as_json)


def _in_full(view: "ProcedureView") -> str:
    lines = [f"{view.id} ({view.state})", *filter(None, [view.obstacle])]
    lines += ["Wordings:", *(f"  {text}" for text in view.wordings)]
    lines += ["Steps:", *(f"  {number}. {step}" for number, step in enumerate(view.steps, 1))]
    lines += [f"Needs: {', '.join(view.prerequisites)}"]
    lines += [f"{view.successes} of {view.attempts} attempts succeeded, in {view.mean_duration:.1f} s on average."]
    return "\n".join([*lines, *(f"Failed {times} times at {point}" for point, times in view.failure_points.items())])
