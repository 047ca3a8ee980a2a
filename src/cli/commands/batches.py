"""The commands `batch` and `worker`."""

import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import work_has_begun
from ...memory.internals import settings_of
from ..option_groups import with_option_groups
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import notify, report
from ..run_options import CTRL_C_EXIT_CODE, EXIT_CODES, Allow, Budgets, Jobs, Model, NoMemory, Yes
from ..tool_options import ToolOptions

if TYPE_CHECKING:
    from ...jobs.batch.summary import BatchSummary

commands = typer.Typer()

_AGAIN = "Run the same command again to go on."


@commands.command()
@with_option_groups
def batch(
    *,
    file: Annotated[Path, typer.Argument(help="CSV, TSV, xlsx, JSON Lines or text; or a folder of files.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where results go: .jsonl, .csv or .tsv")],
    runbook: Annotated[Path | None, typer.Option(help="A runbook's file or folder. Each row is its input.")] = None,
    procedure: Annotated[str | None, typer.Option(help="A procedure. Each row's columns are its arguments.")] = None,
    expect: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Columns that label the answer's fields.")
    ] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", help="Rows at a time, here and in each worker.")] = 4,
    isolate: Annotated[bool, typer.Option("--isolate", help="Goals recall, but do not learn from each other.")] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Go on with the rows that failed or stopped.")
    ] = False,
    requests_per_minute: Annotated[float | None, typer.Option(help="A limit for all workers together.")] = None,
    max_total_tokens: Annotated[int | None, typer.Option(help="Start no row once this many are spent.")] = None,
    tool_options: ToolOptions,
    model: Model = None,
    budgets: Budgets,
    yes: Yes = False,
    allow: Allow = None,
    no_memory: NoMemory = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Solve a file of goals, or apply a runbook or a procedure to rows. The same command goes on where it stopped."""
    from tqdm import tqdm

    from ...agent.runner import Runner, run_options
    from ...jobs.batch.output import checked_output
    from ...jobs.batch.running import Batch, run_batch
    from ...jobs.queue.lane import checked_limits
    from ...procedures.runbooks.folder import read_runbook
    from ...procedures.runbooks.taught import require_taught

    limits = checked_limits(jobs=jobs, requests_per_minute=requests_per_minute, max_total_tokens=max_total_tokens)
    policy = read_runbook(runbook) if runbook else None
    for source in (*(tool_options.files or ()), *(tool_options.mcp or ()), *([policy.path] if policy else ())):
        checked_output(output, source)
    sources = tool_options.sources()
    chosen = vars(budgets) | {"model": model, "sources": sources}
    with open_memory(directory, namespace) as memory:
        each = run_options(
            settings_of(memory), **chosen, approve_all=yes, allow=allow, use_memory=not no_memory, isolated=isolate
        )
        work = Batch(
            file, output, each, limits, policy.text if policy else None, procedure, ",".join(expect or ()), retry_failed
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with Runner.open(memory, each) as runner, tqdm(unit="row", mininterval=1, disable=None) as bar:

                def show(ended: int, rows: int) -> None:
                    bar.total = rows
                    bar.update(ended - bar.n)

                if policy and not no_memory:
                    require_taught(runner.library, policy)
                summary = run_batch(memory, runner, work, on_progress=show)
        except KeyboardInterrupt:
            notify(f"Interrupted. {_AGAIN}")
            raise typer.Exit(CTRL_C_EXIT_CODE) from None
    noun = "rows" if runbook or procedure else "goals"
    if summary.done_before:
        notify(f"{summary.done_before} {noun} were done before, and did not run again. Another output starts afresh.")
    if summary.unfinished:
        notify(f"{summary.unfinished} {noun} are unfinished. {summary.stop_reason or ''} {_AGAIN}")
    with work_has_begun():
        report(summary, "\n".join(_summary_lines(summary, noun, output)), as_json)
    raise typer.Exit(EXIT_CODES[summary.status])


def _summary_lines(summary: "BatchSummary", noun: str, output: Path) -> Iterator[str]:
    from ...models.usage import dollars

    counts = f"{summary.passed} passed, {summary.failed} failed, {summary.replayed} replayed"
    cost = f"{summary.usage.model_calls:,} model calls, {summary.usage.total_tokens:,} tokens"
    if summary.usage.cost:
        cost += f", {dollars(summary.usage.cost)}"
    yield f"{summary.goals} {noun}: {counts}. {cost}. Results: {output}"
    for name, score in summary.fields.items():
        yield f"{name}: {score.right} of {score.rows} right ({score.share:.1%})"
        yield from (f"  {each.rows} x expected {each.expected}, got {each.got}" for each in score.confusions)


@commands.command()
@with_option_groups
def worker(
    *,
    jobs: Jobs = 4,
    tool_options: ToolOptions,
    model: Model = None,
    directory: Directory = None,
    namespace: Namespace = None,
) -> None:
    """Work on the queue, and keep the triggers going. Tools and model are each run's own, unless given here."""
    from ...agent.runner import run_options
    from ...jobs.service import Service

    sources = tool_options.sources()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_memory(directory, namespace) as memory, sources.open(memory) as tools:
        options = run_options(settings_of(memory), model=model, sources=sources)
        with Service(memory, tools, options, jobs=jobs, takes_batches=True), suppress(KeyboardInterrupt):
            notify("Waiting for runs. Ctrl-C stops this worker after the calls in hand, and others take over its runs.")
            while True:
                time.sleep(3600)
