"""The commands `build`, `correct` and `test`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ..option_groups import with_option_groups
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import notify, report
from ..questions import is_attended
from ..run_options import Model
from ..runbook_text import built_text, tested_text
from ..tool_options import ToolOptions

if TYPE_CHECKING:
    from ...procedures.runbooks.building import Builder
    from ...tools.sources import ToolSources

commands = typer.Typer()


@commands.command()
@with_option_groups
def build(
    *,
    folder: Annotated[Path, typer.Argument(help="A folder whose SKILL.md is the runbook.")],
    cases: Annotated[Path | None, typer.Option(metavar="FILE", help="More cases: a table, or JSON Lines.")] = None,
    expect: Annotated[str, typer.Option(metavar="A,B", help="The columns of --cases that are labels.")] = "",
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again, whatever program there is.")] = False,
    model: Model = None,
    tool_options: ToolOptions,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Write a runbook's program, and try it on its cases. Only read-only tools are run."""
    from ...procedures.runbooks.cases import load_cases
    from ...procedures.runbooks.in_folder import keep_in, propose_for
    from ...procedures.runbooks.skill import read_skill

    labels = [name.strip() for name in expect.split(",") if name.strip()]
    if labels and not cases:
        raise InputError("--expect names columns of a table, which --cases gives.")
    skill, more = read_skill(folder, with_program=not fresh), load_cases(cases, labels) if cases else []
    sources = tool_options.sources()
    with _builder(directory, namespace, sources, model) as builder:
        built = keep_in(builder, skill, propose_for(builder, skill, more, fresh=fresh))
    report(built, built_text(built), as_json)
    raise typer.Exit(int(bool(built.failed)))


@commands.command()
@with_option_groups
def correct(
    *,
    name: Annotated[str, typer.Argument(help="A procedure's name, or its folder, which is then updated too.")],
    words: Annotated[str | None, typer.Argument(help="What is to be different from now on.")] = None,
    run: Annotated[str | None, typer.Option(help="A run that went wrong in this way.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and store nothing.")] = False,
    relabel: Annotated[bool, typer.Option("--relabel", help="Where cases fail, the program is right.")] = False,
    model: Model = None,
    tool_options: ToolOptions,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Add some words to a runbook, rewrite its program, and show which runs would now go differently."""
    from ...procedures.runbooks.in_folder import is_folder, keep_in, propose_correction_for
    from ...procedures.runbooks.skill import read_skill

    skill = read_skill(Path(name)) if is_folder(name) else None
    sources = tool_options.sources()
    with _builder(directory, namespace, sources, model) as builder:
        if skill:
            proposal = propose_correction_for(builder, skill, words, run, relabel=relabel)
        else:
            proposal = builder.propose_correction_of(name, words, run, relabel=relabel)
        if proposal.built.failed and is_attended() and not (relabel or dry_run or as_json):
            notify(built_text(proposal.built))
            if typer.confirm("Is the program right in these cases, so that their labels should change?", err=True):
                proposal = builder.relabel(proposal)
        built = proposal.built if dry_run else keep_in(builder, skill, proposal) if skill else builder.keep(proposal)
    advice = f"\nIf the program is right in those cases: pengenuity correct {name} --relabel"
    report(built, built_text(built) + (advice if built.failed and not dry_run else ""), as_json)
    raise typer.Exit(int(bool(built.failed)))


@commands.command()
def test(
    folders: Annotated[list[Path], typer.Argument(help="Procedures' folders, or folders of them.")],
    as_json: AsJson = False,
) -> None:
    """Run folders' cases on their recordings, with no model, tool, store or network."""
    from ...procedures.runbooks.deploying import check_folders

    results = check_folders(folders)
    report(results, "\n".join(map(tested_text, results)), as_json)
    raise typer.Exit(int(any(each.failed for each in results)))


@contextmanager
def _builder(
    directory: Path | None, namespace: str | None, sources: "ToolSources", model: str | None
) -> Iterator["Builder"]:
    from ...agent.runner import Runner

    with open_memory(directory, namespace) as memory, sources.open(memory) as tools:
        yield Runner(memory, tools, model).builder(notify)
