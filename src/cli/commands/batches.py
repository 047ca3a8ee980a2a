"""The commands `batch` and `worker`."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from ...errors import InputError
from ...memory.handle import settings_of
from ..options import AsJson, Directory, Namespace, open_memory
from ..output import notify, report
from ..run_options import CTRL_C_EXIT_CODE, EXIT_CODES, MaxCost, MaxSteps, MaxTokens, Model, NoMemory, Timeout, Yes
from ..tool_options import Docs, McpConfigs, NoBuiltinTools, OpenApiSpecs, ToolFiles, tool_sources

commands = typer.Typer()

_AGAIN = "Run the same command again to go on."


@commands.command()
def batch(
    file: Annotated[Path, typer.Argument(help="Text, CSV, TSV, xlsx or JSON Lines, with `goal`, `id` and `expect`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where results go: .jsonl, .csv or .tsv")],
    jobs: Annotated[int, typer.Option("--jobs", "-j", help="Goals at a time, here and in each worker.")] = 4,
    isolate: Annotated[bool, typer.Option("--isolate", help="Goals recall, but do not learn from each other.")] = False,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Run the goals that failed again.")] = False,
    requests_per_minute: Annotated[float | None, typer.Option(help="A limit for all workers together.")] = None,
    max_total_tokens: Annotated[int | None, typer.Option(help="Start no goal once this many are spent.")] = None,
    files: ToolFiles = None,
    docs: Docs = None,
    mcp: McpConfigs = None,
    openapi: OpenApiSpecs = None,
    no_builtin_tools: NoBuiltinTools = False,
    model: Model = None,
    max_steps: MaxSteps = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    timeout: Timeout = None,
    yes: Yes = False,
    no_memory: NoMemory = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Solve a file of goals. Running the same command again goes on where it stopped."""
    from tqdm import tqdm

    from ...agent.runner import Runner, run_options
    from ...jobs.batch.goals import load_goals
    from ...jobs.batch.ledger import batch_options
    from ...jobs.batch.running import run_batch

    if file.resolve() == output.resolve():
        raise InputError(f"The output would overwrite the goals in {file}. Give it another name.")
    goals, sources = load_goals(file), tool_sources(files, docs, mcp, openapi, no_builtin_tools)
    chosen = {
        "max_steps": max_steps,
        "max_tokens": max_tokens,
        "max_cost": max_cost,
        "timeout": timeout,
        "model": model,
        "sources": sources,
    }
    with open_memory(directory, namespace) as memory:
        each = run_options(settings_of(memory), **chosen, approve_all=yes, use_memory=not no_memory, isolated=isolate)
        options = batch_options(
            each, jobs=jobs, requests_per_minute=requests_per_minute, max_total_tokens=max_total_tokens
        )
        try:
            with Runner.open(memory, each) as runner, tqdm(total=len(goals), unit="goal", mininterval=1) as bar:
                summary = run_batch(
                    memory,
                    runner,
                    goals,
                    output,
                    options,
                    retry=retry_failed,
                    on_progress=lambda n: bar.update(n - bar.n),
                )
        except KeyboardInterrupt:
            notify(f"Interrupted. {_AGAIN}")
            raise typer.Exit(CTRL_C_EXIT_CODE) from None
    if summary.unfinished:
        notify(f"{summary.unfinished} goals are unfinished. {summary.stop_reason} {_AGAIN}")
    counts = f"{summary.passed} passed, {summary.failed} failed, {summary.replayed} replayed"
    cost = f"{summary.usage.model_calls:,} model calls, {summary.usage.total_tokens:,} tokens"
    report(summary, f"{summary.goals} goals: {counts}. {cost}. Results: {output}", as_json)
    raise typer.Exit(EXIT_CODES[summary.status])


@commands.command()
def worker(
    files: ToolFiles = None,
    docs: Docs = None,
    mcp: McpConfigs = None,
    openapi: OpenApiSpecs = None,
    no_builtin_tools: NoBuiltinTools = False,
    model: Model = None,
    directory: Directory = None,
    namespace: Namespace = None,
) -> None:
    """Work on the batches of this database until stopped. Tools and model are each batch's, unless given here."""
    from ...jobs.batch.worker import Worker

    sources = tool_sources(files, docs, mcp, openapi, no_builtin_tools)
    overrides: dict[str, Any] = {"model": model, "sources": None if sources.is_default else sources}
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    given = {name: value for name, value in overrides.items() if value}
    with open_memory(directory, namespace) as memory, Worker(memory, **given) as serving, suppress(KeyboardInterrupt):
        notify("Waiting for goals. Ctrl-C stops this worker, and others take over its goals.")
        serving.serve(stopping.is_set, lambda ledger: ledger.options.jobs)
