"""The commands `runs`, `show` and `costs`."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...formats.text import shorten
from ...memory.internals import store_of
from ..options import AsJson, Directory, Namespace, RunName, open_memory
from ..output import report, table

if TYPE_CHECKING:
    from ...jobs.costs import Spending

commands = typer.Typer()

_SHOWN_CHARS = 2000
_Status = Literal["queued", "running", "waiting", "completed", "failed", "stopped", "interrupted"]


@commands.command()
def runs(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="How many.")] = 20,
    status: Annotated[_Status | None, typer.Option(case_sensitive=False, help="Only those with this status.")] = None,
    trigger: Annotated[str | None, typer.Option(help="Only those that this trigger started.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from ...runs.journal import Journal

    with open_memory(directory, namespace) as memory:
        found = Journal(store_of(memory)).summaries(limit=limit, status=status, trigger=trigger)
    rows = [
        (
            r.run_id,
            f"{r.created_at:%Y-%m-%d %H:%M}",
            f"{r.status} (replay)" if r.replayed else r.status,
            r.usage.total_tokens,
            shorten(r.goal, 60) if r.input is None else f"{shorten(r.goal, 25)}: {shorten(r.input, 40)}",
        )
        for r in found
    ]
    empty = 'There are no runs yet. Start one with: pengenuity run "GOAL"'
    if status or trigger:
        empty = "There are no such runs."
    report(found, table(("RUN", "STARTED (UTC)", "STATUS", "TOKENS", "GOAL"), rows) if found else empty, as_json)


@commands.command()
def show(
    run: RunName = "last",
    all_calls: Annotated[bool, typer.Option("--calls", help="List each call that the model's code made.")] = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Show what a run recalled, called, learned and cost."""
    from ...formats.inputs import input_text
    from ...runs.journal import Journal
    from ...runs.result import result_of
    from ..progress import CodeCalls, lines

    with open_memory(directory, namespace) as memory:
        found = Journal(store_of(memory)).load(run)
    result = result_of(found)
    shown = found.events if all_calls else filterfalse(CodeCalls().hides, found.events)
    text = [line for event in shown for line in lines(event, _SHOWN_CHARS)] or [f"Queued   {found.goal}"]
    if found.input is not None:
        text.insert(1, f"Input    {shorten(input_text(found.input), _SHOWN_CHARS)}")
    if found.replayed and found.replaying:
        before, usage = found.replaying, found.usage
        calls, tokens = before.model_calls_before - usage.model_calls, before.tokens_before - usage.total_tokens
        saved = f"{calls} model calls and {tokens:,} tokens"
        against = (
            f"{saved}, against the run that found it" if before.model_calls_before else "all planning: it was taught"
        )
        text.append(f"Saved    {before.procedure} saved {against}.")
    text += [f"Warning  {warning}" for warning in result.warnings]
    text += (
        [f"Answer   {result.answer}"] if result.answer else [f"Status   {result.status}. {result.stop_reason or ''}"]
    )
    report({**dict(result), "goal": found.goal, "input": found.input, "events": found.events}, "\n".join(text), as_json)


@commands.command()
def costs(
    since: Annotated[str | None, typer.Option(metavar="TIME", help="A date, or a span such as 24h or 7d.")] = None,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Sum money and tokens by procedure, trigger and model."""
    from ...jobs.costs import costs, start_of

    with open_memory(directory, namespace) as memory:
        found = costs(store_of(memory), start_of(since) if since else None)
    rows: list[Sequence[object]] = []
    for by, lines in (("procedure", found.by_procedure), ("trigger", found.by_trigger), ("model", found.by_model)):
        rows += [(by, *_cells(line)) for line in lines]
    text = table(("BY", "NAME", "RUNS", "REQUESTS", "TOKENS", "COST"), [*rows, ("", *_cells(found.total))])
    if unpriced := found.total.unpriced_calls:
        text += f"\n\nRequests with no known price: {unpriced:,}. chat.prices gives later ones a price."
    report(found, text if rows else "Nothing has run or been spent.", as_json)


def _cells(line: "Spending") -> Sequence[object]:
    from ...models.usage import dollars

    cost = dollars(line.cost)
    if line.unpriced_calls:
        cost = f"{cost} + unknown" if line.cost else "unknown"
    return (
        line.name,
        f"{line.runs:,}" if line.runs else "",
        f"{line.model_calls:,}",
        f"{line.input_tokens + line.output_tokens:,}",
        cost,
    )
