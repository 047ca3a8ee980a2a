"""The commands `runs` and `show`."""

from typing import Annotated

import typer

from ...formats.text import shorten
from ...memory.handle import store_of
from ..options import AsJson, Directory, Namespace, RunName, open_memory
from ..output import report, table

commands = typer.Typer()

_SHOWN_CHARS = 2000


@commands.command()
def runs(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="How many.")] = 20,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from ...runs.journal import Journal

    with open_memory(directory, namespace) as memory:
        found = Journal(store_of(memory)).summaries(limit=limit)
    rows = [
        (
            r.run_id,
            f"{r.created_at:%Y-%m-%d %H:%M}",
            r.status + " (replay)" * r.replayed,
            r.usage.total_tokens,
            shorten(r.goal, 60) if r.input is None else f"{shorten(r.goal, 25)}: {shorten(r.input, 40)}",
        )
        for r in found
    ]
    empty = 'There are no runs yet. Start one with: pengenuity run "GOAL"'
    report(found, table(("RUN", "STARTED (UTC)", "STATUS", "TOKENS", "GOAL"), rows) if found else empty, as_json)


@commands.command()
def show(
    run: RunName = "last", directory: Directory = None, namespace: Namespace = None, as_json: AsJson = False
) -> None:
    """Show what a run recalled, called, learned and cost."""
    from ...formats.inputs import input_text
    from ...runs.journal import Journal
    from ...runs.result import result_of
    from ..progress import lines

    with open_memory(directory, namespace) as memory:
        found = Journal(store_of(memory)).load(run)
    result = result_of(found)
    text = [line for event in found.events for line in lines(event, _SHOWN_CHARS)] or [f"Queued   {found.goal}"]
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
