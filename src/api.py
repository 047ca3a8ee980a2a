"""`Agent`, the Python interface to runs, procedures and batches."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from langchain_core.runnables import Runnable, RunnableConfig
from pydantic import BaseModel, ValidationError

from .agent.learning.debrief import give_feedback
from .agent.runner import Runner, run_options
from .errors import InputError, PengenuityError
from .memory.internals import settings_of
from .memory.memory import Memory
from .procedures.trust.decisions import add_procedure, approve
from .procedures.writing.teaching import demonstration, teach
from .runs import events as ev
from .runs.caller import Approve, Caller, Check
from .runs.ownership.lease import Lease
from .runs.result import RunResult
from .system.background import in_thread
from .tools.adapters.conversion import ToolLike
from .tools.toolbox import Toolbox

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool

    from .jobs.batch.summary import BatchSummary
    from .procedures.runbooks.cases import GivenCases
    from .procedures.runbooks.reports import Built

Goal = str | Mapping[str, Any]


class Agent(Runnable[str, RunResult]):
    """A `Runnable` from a goal to a result. Arguments left out come from the settings.

    Args:
        model: `local`, a model's name as `--model` takes it, or any LangChain chat model.
        tools: Functions, LangChain tools and toolkits, `AgentTool`s, or a `Toolbox`.
        memory: Where it recalls from and learns to.
        approve: Asked about each call that needs permission, with the tool's name and arguments. It returns `True`,
            `False` or new arguments. Without it, such a run ends as `waiting`.
        max_steps: Steps that one run may take.
        max_calls: Tool calls that procedures and the model's code may make in one run.
        max_tokens: Tokens that one run may spend.
        max_cost: US dollars that one run may spend.
        timeout: Seconds that one run may take.
        retries: Further attempts after an answer fails its check.
        use_memory: With `False`, it neither recalls nor learns.
    """

    def __init__(
        self,
        model: "str | BaseChatModel | None" = None,
        tools: Iterable[ToolLike] | Toolbox = (),
        memory: Memory | None = None,
        *,
        approve: Approve | None = None,
        max_steps: int | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        use_memory: bool = True,
    ) -> None:
        memory = memory or Memory()
        budgets = {
            "max_steps": max_steps,
            "max_calls": max_calls,
            "max_tokens": max_tokens,
            "max_cost": max_cost,
            "timeout": timeout,
            "retries": retries,
        }
        named = model if isinstance(model, str) else None
        self._options = run_options(settings_of(memory), **budgets, use_memory=use_memory, model=named)
        self._runner = Runner(memory, tools or (), model)
        self._memory = memory
        self._approve = approve

    def run(
        self,
        goal: str,
        *,
        input: Any = None,
        check: Check | None = None,
        response_format: type[BaseModel] | None = None,
        thread: str | None = None,
        config: RunnableConfig | None = None,
        plan: bool = False,
        dry_run: bool = False,
    ) -> RunResult:
        """Solve a goal. `check` says whether an answer is right; goals of one `thread` see the earlier ones.

        With an `input`, a text or JSON data that someone else wrote, the goal is a runbook that is applied to it.
        `plan` plans first, and revisits the task list after each task. In a `dry_run`, only reads run.
        """
        return self._solve(
            goal,
            Caller(config=config),
            input=input,
            check=check,
            response_format=response_format,
            thread=thread,
            plan=plan,
            dry_run=dry_run,
        )

    def resume(
        self,
        run_id: str,
        *,
        check: Check | None = None,
        approve: Approve | None = None,
        response_format: type[BaseModel] | None = None,
        config: RunnableConfig | None = None,
        reply: str | None = None,
    ) -> RunResult:
        """Go on with a run that is `interrupted`, `waiting` or `stopped`. No finished call is repeated.

        `reply` answers the run's `question`.
        """
        if reply is not None:
            self._runner.reply(run_id, reply)
        return self._drive(run_id, run_id, Caller(check=check, approve=approve, config=config), response_format)

    def teach(self, goal: str, calls: Iterable[Sequence[Any]], answer: Any) -> str:
        """Learn a procedure from a demonstration, and return its id. Each call is `(tool, args[, result])`.

        One with side effects is a draft until `approve_procedure`.
        """
        runner = self._runner
        return teach(runner.library, runner.tools, demonstration(runner.tools, goal, calls, answer)).id

    def add_procedure(self, source: str, *, runbook: str | None = None) -> str:
        """Store Python source as a trusted procedure, and return its id. It replaces the one with the same name.

        With a `runbook`, it does every run of that goal that has an input.
        """
        return add_procedure(self._runner.library, source, self._runner.tools, runbook=runbook).id

    def approve_procedure(self, name_or_id: str) -> None:
        """Let all of a procedure run unattended, also one that was retired."""
        approve(self._runner.library, name_or_id, tools=self._runner.tools)

    def build(
        self,
        runbook: str,
        cases: "GivenCases" = (),
        *,
        name: str | None = None,
        response_format: type[BaseModel] | None = None,
        expect: Sequence[str] = (),
        on_progress: Callable[[str], None] | None = None,
    ) -> "Built":
        """Write and store a runbook's program. Its cases run dry, and one that still fails leaves it a draft.

        Each case is a dict with `input`, and optionally the labels `output` and `effects`. `cases` may also be a file
        of them, or a table whose `expect` columns are labels.
        """
        from .procedures.runbooks.cases import load_cases

        builder, loaded = self._runner.builder(on_progress), load_cases(cases, expect)
        return builder.keep(builder.propose(runbook, loaded, name=name, response_schema=_schema_of(response_format)))

    def correct(
        self,
        name: str,
        note: str | None,
        *,
        run_id: str | None = None,
        dry_run: bool = False,
        relabel: bool = False,
        on_progress: Callable[[str], None] | None = None,
    ) -> "Built":
        """Add a note to a procedure's runbook, and rewrite its program. `run_id` names a run that the note is about.

        Cases that now fail leave it a draft. With `relabel`, for which the note may be None, the program is taken to
        be right there.
        """
        builder = self._runner.builder(on_progress)
        proposal = builder.propose_correction_of(name, note, run_id, relabel=relabel)
        return proposal.built if dry_run else builder.keep(proposal)

    def run_procedure(self, name: str, /, **args: Any) -> RunResult:
        """Run a procedure with these arguments: a run like any other, with no routing."""
        return self._run_procedure(name, args, None)

    def procedure_tools(self) -> "list[BaseTool]":
        """The trusted procedures as LangChain tools. Each call is a run of this agent."""
        from .agent.procedure_tools import procedure_tools

        return procedure_tools(self._runner.library, self._runner.tools, self._run_procedure)

    def feedback(self, run_id: str, verdict: Literal["good", "bad"], note: str | None = None) -> list[str]:
        """Say whether a run's answer was right. Returns what was learned, in words."""
        return give_feedback(self._runner.store, run_id, verdict, note)

    def run_batch(
        self,
        goals: str | PathLike[str] | Iterable[Goal],
        output: str | PathLike[str],
        *,
        runbook: str | None = None,
        procedure: str | None = None,
        expect: Sequence[str] = (),
        jobs: int = 4,
        isolate: bool = False,
        retry_failed: bool = False,
        requests_per_minute: float | None = None,
        max_total_tokens: int | None = None,
    ) -> "BatchSummary":
        """The durable batch of `pengenuity batch`, over a file, a folder or a list. Calling it again goes on.

        Each row is a goal, or the input of a `runbook`, or the arguments of a `procedure`. The columns in `expect` are
        labels for the answer's fields of those names.
        """
        from .jobs.batch.running import Batch, run_batch
        from .jobs.queue.lane import checked_limits

        limits = checked_limits(jobs=jobs, requests_per_minute=requests_per_minute, max_total_tokens=max_total_tokens)
        options = self._options.model_copy(update={"isolated": isolate})
        batch = Batch(goals, Path(output), options, limits, runbook, procedure, expect or (), retry_failed)
        return run_batch(self._memory, self._runner, batch, approve=self._approve)

    def invoke(self, input: Goal, config: RunnableConfig | None = None, **kwargs: Any) -> RunResult:
        """As `run`. It takes the goal, or a dict with `goal` and optionally `input`."""
        return self.run(**_request_in(input), config=config, **kwargs)

    async def ainvoke(self, input: Goal, config: RunnableConfig | None = None, **kwargs: Any) -> RunResult:
        """As `run`. Async tools run on the caller's loop. Cancelling interrupts the run, which can be resumed."""
        stop = threading.Event()
        caller = Caller(config=config, stop=stop, loop=asyncio.get_running_loop())
        try:
            return await asyncio.wrap_future(
                in_thread(lambda: self._solve(**_request_in(input), caller=caller, **kwargs))
            )
        finally:
            stop.set()

    def stream(self, input: Goal, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        """The run's events as they happen, and last its result. Closing the stream interrupts the run."""
        events, stop = queue.SimpleQueue[ev.Event | None](), threading.Event()
        caller = Caller(config=config, stop=stop, on_event=events.put, wants_tokens=True)
        future = in_thread(lambda: self._solve(**_request_in(input), caller=caller, **kwargs))
        future.add_done_callback(lambda _: events.put(None))
        try:
            yield from iter(events.get, None)
            yield future.result()
        finally:
            stop.set()

    async def astream(self, input: Goal, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[Any]:
        """As `stream`."""
        events, stop, loop = asyncio.Queue[ev.Event | None](), threading.Event(), asyncio.get_running_loop()

        def put(event: ev.Event | None) -> None:
            with suppress(RuntimeError):  # the loop has closed, so nobody listens
                loop.call_soon_threadsafe(events.put_nowait, event)

        caller = Caller(config=config, stop=stop, loop=loop, on_event=put, wants_tokens=True)
        future = in_thread(lambda: self._solve(**_request_in(input), caller=caller, **kwargs))
        future.add_done_callback(lambda _: put(None))
        try:
            while (event := await events.get()) is not None:
                yield event
            yield future.result()
        finally:
            stop.set()

    def _solve(
        self,
        goal: str,
        caller: Caller,
        *,
        input: Any = None,
        check: Check | None = None,
        response_format: type[BaseModel] | None = None,
        thread: str | None = None,
        plan: bool = False,
        dry_run: bool = False,
    ) -> RunResult:
        shape, schema = response_format, _schema_of(response_format)
        options = self._options.model_copy(update={"response_schema": schema, "plan": plan, "dry_run": dry_run})
        return self._drive(
            self._runner.journal.begin(goal, options, thread=thread, input=input),
            goal,
            replace(caller, check=check),
            shape,
        )

    def _run_procedure(self, name: str, args: Mapping[str, Any], config: RunnableConfig | None) -> RunResult:
        run_id = self._runner.create_for_procedure(name, args, self._options)
        return self._drive(run_id, name, Caller(config=config), None)

    def _drive(self, run: str | Lease, traced_as: str, caller: Caller, shape: type[BaseModel] | None) -> RunResult:
        def drive(_: str, config: RunnableConfig | None) -> RunResult:
            return self._runner.drive(run, replace(caller, approve=caller.approve or self._approve, config=config))

        result = self._call_with_config(drive, traced_as, caller.config)  # type: ignore[arg-type]
        if shape and result.data is not None:
            try:
                result.data = shape.model_validate(result.data)
            except ValidationError as error:
                raise PengenuityError(f"The answer of the run {result.run_id} does not fit: {error}") from error
        return result


def _schema_of(shape: type[BaseModel] | None) -> dict[str, Any] | None:
    if shape is not None and not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        raise InputError(f"response_format must be a Pydantic model, not {shape!r:.60}.")
    return shape.model_json_schema() if shape else None


def _request_in(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {"goal": given.to_string() if hasattr(given, "to_string") else given}
    if given.get("dry_run"):
        raise InputError("Give dry_run as a keyword, and not in the input: invoke(goal, dry_run=True).")
    if "goal" in given:
        return {"goal": given["goal"], "input": given.get("input")}
    return {"goal": next(iter(given.values())) if len(given) == 1 else given}
