"""The commands `run` and `resume`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError, work_has_begun
from ...memory.internals import settings_of, store_of
from ..option_groups import with_option_groups
from ..options import AsJson, Directory, Namespace, RunName, open_memory
from ..output import notify, print_json, report
from ..run_options import CTRL_C_EXIT_CODE, EXIT_CODES, Allow, Budgets, DryRun, Model, NoMemory, Plan, Yes
from ..tool_options import ToolOptions

if TYPE_CHECKING:
    from ...agent.runner import Runner
    from ...runs.run import RunOptions

commands = typer.Typer()


@commands.command()
@with_option_groups
def run(
    *,
    goal: Annotated[str | None, typer.Argument(help="What to do. Default: AGENT_OBJECTIVE")] = None,
    runbook: Annotated[Path | None, typer.Option(help="A file, or a folder with a SKILL.md, as the goal.")] = None,
    input_file: Annotated[
        Path | None, typer.Option("--input", help="What someone else wrote, to apply the goal to. - is stdin.")
    ] = None,
    tool_options: ToolOptions,
    model: Model = None,
    budgets: Budgets,
    yes: Yes = False,
    allow: Allow = None,
    no_memory: NoMemory = False,
    thread: Annotated[str | None, typer.Option(help="Goals of one thread see the earlier ones.")] = None,
    plan: Plan = None,
    dry_run: DryRun = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Solve a goal."""
    from ...agent.runner import Runner, run_options
    from ...procedures.runbooks.folder import read_runbook
    from ...procedures.runbooks.taught import require_taught
    from ...runs.journal import checked_goal
    from ...settings import load_settings

    settings = load_settings({"directory": directory, "namespace": namespace})
    if runbook and goal is not None:
        raise InputError("Give either a goal or --runbook, and not both.")
    policy = read_runbook(runbook) if runbook else None
    goal = policy.text if policy else goal
    data = _input_in(input_file) if input_file else None
    if goal is None and not settings.agent.objective:
        raise InputError(
            'There is no goal. Give one, as in: pengenuity run "What is 17 * 23?", or set AGENT_OBJECTIVE.'
        )
    plan = goal is None if plan is None else plan
    goal = checked_goal(settings.agent.objective if goal is None else goal)
    sources = tool_options.sources()
    ways = {"approve_all": yes, "allow": allow, "use_memory": not no_memory, "plan": plan, "dry_run": dry_run}
    options = run_options(settings, **vars(budgets), **ways, model=model, sources=sources)
    with open_memory(directory, namespace) as memory, Runner.open(memory, options) as runner:
        if policy and data is not None and not no_memory:
            require_taught(runner.library, policy)
        code = _drive(runner, runner.journal.create(goal, options, thread=thread, input=data), options, as_json)
    raise typer.Exit(code)


@commands.command()
@with_option_groups
def resume(
    *,
    run: RunName,
    tool_options: ToolOptions,
    model: Model = None,
    budgets: Budgets,
    yes: Yes = False,
    allow: Allow = None,
    approve: Annotated[bool, typer.Option("--approve", help="Approve only the call that the run waits for.")] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Reject the call that the run waits for.")] = False,
    reply: Annotated[str | None, typer.Option("--reply", help="Answer the question that the run has asked.")] = None,
    queue: Annotated[bool, typer.Option("--queue", help="Leave the rest of the run to `serve` or a worker.")] = False,
    directory: Directory = None,
    namespace: Namespace = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a run, with the tools and the model that it had. No finished call is repeated."""
    from ...agent.runner import Runner, run_options
    from ...runs.journal import Journal
    from ...runs.reviews import review
    from ...runs.run import FINAL

    if approve and reject:
        raise InputError("Give either --approve or --reject, and not both.")
    given = tool_options.sources()
    with open_memory(directory, namespace) as memory:
        journal = Journal(store_of(memory))
        paused = journal.load(run)
        if paused.options.sources is None and given.is_default:
            raise InputError("This run's tools were Python objects. Use Agent.resume, or give them with --tools.")
        changes = vars(budgets) | {"model": model}
        changes |= {"approve_all": yes or None, "sources": given.over(paused.options.sources)}
        changes["allow"] = [*paused.options.allow, *(allow or ())]
        options = run_options(
            settings_of(memory), **dict(paused.options) | {k: v for k, v in changes.items() if v is not None}
        )
        with Runner.open(memory, options) as runner:
            if paused.status not in FINAL:
                runner.require_tools(paused)
            if reject or approve or (yes and paused.awaiting_approval):
                review(journal, runner.tools, paused.id, "reject" if reject else "approve")
            if reply is not None:
                runner.reply(paused.id, reply)
            code = (_queue if queue else _drive)(runner, paused.id, options, as_json)
    raise typer.Exit(code)


def _input_in(path: Path) -> object:
    from ...formats.inputs import read_input, read_piped_input

    return read_piped_input(sys.stdin.buffer) if str(path) == "-" else read_input(path)


def _queue(runner: "Runner", run_id: str, options: "RunOptions", as_json: bool) -> int:
    from ...jobs.queue.queue import Queue
    from ...jobs.service import queue_again
    from ...runs.result import result_of

    queue_again(Queue(runner.store.database), runner, runner.journal.load(run_id), options)
    report(result_of(runner.journal.load(run_id)), f"The run {run_id} is queued.", as_json)
    return 0


def _drive(runner: "Runner", run_id: str, options: "RunOptions", as_json: bool) -> int:
    from ..terminal import Terminal

    with work_has_begun():
        result, was_ctrl_c = Terminal(shows_answer=not as_json).drive(runner, run_id, options)
    if result.status not in ("completed", "failed"):
        how = ' --reply "..."' if result.question else " --approve (or --reject)" if result.waiting_for else ""
        notify(f"To go on: pengenuity resume {run_id}{how}")
    if as_json:
        with work_has_begun():
            print_json(result)
    return CTRL_C_EXIT_CODE if was_ctrl_c else EXIT_CODES[result.status]
