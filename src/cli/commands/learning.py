"""The commands `teach`, `feedback` and `procedures`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...errors import InputError
from ...formats.text import shorten
from ...memory.internals import store_of
from ..option_groups import with_option_groups
from ..options import AsJson, Directory, Namespace, RunName, open_memory
from ..output import notify, report, table
from ..runbook_text import changes_text, taught_text
from ..tool_options import ToolOptions

if TYPE_CHECKING:
    from ...procedures.store.library import Library
    from ...procedures.store.overview import ProcedureDetail, ProcedureView

commands = typer.Typer()

_SITES = {"*": "every call", "return": "the answer"}

DropTests = Annotated[bool, typer.Option("--drop-tests", help="Drop the recorded tests that the new source fails.")]


@commands.command()
@with_option_groups
def teach(
    *,
    file: Annotated[
        Path,
        typer.Argument(
            help="A procedure's folder, a folder of those, FILE.py, or JSON Lines with `goal`, `calls` and `answer`."
        ),
    ],
    tool_options: ToolOptions,
    drop_tests: DropTests = False,
    trust: Annotated[bool, typer.Option("--trust", help="Approve the changes that demonstrations make.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what a folder would change.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Retire the procedures that have left the folder.")] = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Learn procedures from folders, source or demonstrations. Only read-only tools are run."""
    from ...procedures.runbooks.deploying import teach_folders
    from ...procedures.store.library import Library
    from ...procedures.store.overview import describe_procedure, summary
    from ...procedures.writing.teaching import teach_file
    from ...tools.toolbox import tool_set

    if (dry_run or prune) and not file.is_dir():
        raise InputError(f"--dry-run and --prune are for folders, and {file} is none.")
    sources = tool_options.sources()
    with open_memory(directory, namespace) as memory, sources.open(memory) as tools:
        library = Library(store_of(memory))
        if file.is_dir():
            taught = teach_folders(library, tool_set(tools, memory), file, dry_run=dry_run, prune=prune)
            report(taught, "\n".join(map(taught_text, taught)) or "Nothing to do.", as_json)
            return
        ids = [each.id for each in teach_file(library, tool_set(tools, memory), file, drop_tests=drop_tests)]
        if trust or (sys.stdin.isatty() and not as_json):
            _approve_demonstrated(library, ids, asks=not trust)
        views = [describe_procedure(library, id) for id in ids]
        lines = [summary(library, library.get(id)) for id in ids]
        if file.suffix.lower() == ".py":
            _show_changed_runs(library, ids[0])
    report(views, "\n".join(lines), as_json)


def _show_changed_runs(library: "Library", id: str) -> None:
    from ...procedures.runbooks.past_runs import compare_runs
    from ...procedures.store.known_tools import known_tools

    runs = compare_runs(library, id, library.get(id).program, known_tools(library.store))
    if text := changes_text(runs.changed, runs.compared, runs.unknown):
        notify(text)


def _approve_demonstrated(library: "Library", ids: list[str], *, asks: bool) -> None:
    from ...procedures.trust.decisions import Seen, approve

    for procedure in map(library.get, dict.fromkeys(ids)):
        if procedure.author == "tracer" and procedure.acts and procedure.trust == "draft":
            question = f"\n{procedure.source}\nMay {procedure.name} do this unattended, for any values?"
            if not asks or typer.confirm(question, err=True):
                approve(library, procedure.id, Seen(revision=procedure.revision))


@commands.command()
def feedback(
    run: RunName,
    verdict: Annotated[Literal["good", "bad"], typer.Argument(help="Whether its answer was right.")],
    note: Annotated[str | None, typer.Option(help="What was wrong, or what to remember.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Confirm a run's procedure, or retire it. The last verdict on a run stands."""
    from ...agent.learning.debrief import give_feedback

    with open_memory(directory, namespace) as memory:
        notes = give_feedback(store_of(memory), run, verdict, note)
    report({"verdict": verdict, "learned": notes}, "\n".join(notes) or "Noted.", as_json)


@commands.command()
def procedures(
    id: Annotated[str | None, typer.Argument(help="A procedure's name or id. Print its source and grants.")] = None,
    source: Annotated[bool, typer.Option("--source", help="Print only the source, to save as a file.")] = False,
    versions: Annotated[bool, typer.Option("--versions", help="Print what each version changed.")] = False,
    approve: Annotated[bool, typer.Option("--approve", help="Trust it to run unattended.")] = False,
    retire: Annotated[bool, typer.Option("--retire", help="Keep it, and never run it.")] = False,
    roll_back: Annotated[int | None, typer.Option(metavar="VERSION", help="Go back to this version.")] = None,
    version: Annotated[int | None, typer.Option(help="Approve or roll back only if this is still its version.")] = None,
    archived: Annotated[bool, typer.Option("--archived", help="List those that are archived or forgotten.")] = False,
    edit: Annotated[bool, typer.Option("--edit", help="Open it in $EDITOR. Its tests run on saving.")] = False,
    drop_tests: DropTests = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """List the procedures, or read, approve, retire, roll back or edit one."""
    from ...procedures.store.library import Library
    from ...procedures.store.overview import describe_procedure, list_procedures, summary
    from ...procedures.trust import decisions

    asked = sum([source, versions, approve, retire, roll_back is not None, edit])
    if asked > bool(id):
        raise InputError("Name a procedure, and one thing to do with it. For example: procedures NAME --approve")
    with open_memory(directory, namespace) as memory:
        library, changed = Library(store_of(memory)), None
        if not id:
            views = list_procedures(library, archived=archived)
            report(views, _listed(views), as_json)
            return
        if approve:
            changed = decisions.approve(library, id, decisions.Seen(version))
        elif retire:
            changed = decisions.retire(library, id)
        elif roll_back is not None:
            changed = decisions.roll_back(library, id, roll_back, decisions.Seen(version))
        elif edit:
            changed = library.get(_edit(library, id, drop_tests))
        detail = describe_procedure(library, changed.id if changed else id)
        outcome = changed and summary(library, changed)
        if edit or roll_back is not None:
            _show_changed_runs(library, detail.id)
    shown = detail.source.rstrip() if source else _changes(detail) if versions else _in_full(detail)
    report(detail, outcome or shown, as_json)


def _edit(library: "Library", name: str, drop_tests: bool) -> str:
    """Returns its id. Source that is refused stays in its file."""
    import os
    import shlex
    import shutil
    import subprocess
    import tempfile

    from ...procedures.trust.decisions import Seen, add_procedure
    from ...system.decoding import read_text

    known = library.get(name)
    path = Path(tempfile.mkdtemp()) / f"{known.name}.py"
    path.write_text(known.source, encoding="utf-8")
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    try:
        if subprocess.run([*shlex.split(editor), path], check=False).returncode:
            raise InputError(f"{editor} ended with an error, so nothing was stored.")
        if (source := read_text(path)) != known.source:
            add_procedure(
                library, source, replacing=known.id, seen=Seen(revision=known.revision), drop_tests=drop_tests
            )
    except InputError as error:
        raise InputError(f"{error} Your text is in {path}.") from None
    shutil.rmtree(path.parent)
    return known.id


def _listed(views: "list[ProcedureView]") -> str:
    if not views:
        return "There are no procedures yet. They come from goals that recur, from good feedback, and from `teach`."
    header = ("PROCEDURE", "TRUST", "VERIFIED", "SUCCESSES", "HAND-OVERS", "TOKENS SAVED", "GOAL")
    rows = [
        (v.name, v.trust, _day(v), f"{v.successes}/{v.attempts}", v.hand_overs, v.tokens_saved, shorten(v.title, 60))
        for v in views
    ]
    return table(header, rows)


def _in_full(view: "ProcedureDetail") -> str:
    lines = [f"{view.name} ({view.id}): {view.trust}. Version {view.version}, by a {view.author}."]
    if view.archived:
        lines.append(f"It is archived, and is not run. `pengenuity restore {view.id}` brings it back.")
    if view.reason:
        lines.append(f"It is not run unattended: {view.reason.rstrip('.')}.")
    lines += ["", view.source]
    if view.trust == "trusted":
        granted = (f"{_SITES.get(site, site)} ({grant.by}, {grant.at:%Y-%m-%d})" for site, grant in view.grants.items())
        lines.append(f"Grants: {', '.join(granted)}." + ("" if "*" in view.grants else " Other changes get a review."))
    lines.append(f"Last verified: {_day(view)}. Tests: {len(view.tests)}.")
    lines += [f"  {shorten(test.goal, 100)}{' (confirmed)' if test.confirmed else ''}" for test in view.tests]
    lines.append(f"Runs: {view.attempts}, of which {view.successes} succeeded. Hand-overs: {view.hand_overs}.")
    lines += [f"  {times} x {point}" for point, times in view.failure_points.items()]
    return "\n".join([*lines, f"Tokens saved, net of writing it: {view.tokens_saved:,}."])


def _changes(view: "ProcedureDetail") -> str:
    return "\n".join(
        f"Version {v.number}, {v.at:%Y-%m-%d}, by a {v.author}: {v.reason}\n{change.diff}"
        for change in view.changes
        for v in [change.version]
    )


def _day(view: "ProcedureView") -> str:
    return f"{view.verified_at:%Y-%m-%d}" if view.verified_at else "never"
