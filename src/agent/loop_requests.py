"""Meeting a model's requests to the loop itself: a question, the task list, a long result, more tools, code."""

from collections.abc import Sequence

from pydantic import ValidationError

from ..errors import InputError
from ..runs import events as ev
from ..runs.ownership.lease import Lease
from ..runs.policy import AskUser, Fail
from ..runs.run import Run
from ..tools import excerpts
from . import tasks
from .context.briefing import Briefing
from .context.conversation import Conversation
from .context.loop_tools import ARGUMENTS, Code, Question, Reading, TaskUpdate, ToolSearch

_TOOLS_FOUND = 5
_HOW_TO_GO_ON = "End a task with done (its result) or failed (why). todo replaces the tasks left, one a line."


def meet(request: ev.Request, lease: Lease, conversation: Conversation, briefing: Briefing) -> AskUser | Fail | None:
    def respond(reason: ev.Handling, text: str, tools: Sequence[str] = ()) -> None:
        lease.note(lease.run.response_to(request, reason, text, tools))

    try:
        given = {name: value for name, value in request.args.items() if value is not None}
        arguments = ARGUMENTS[request.tool].model_validate(given)
    except ValidationError as error:
        respond("invalid", "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))
        return None
    match arguments:
        case Question():
            return AskUser(arguments.question, request.id)
        case Code():
            lease.note(ev.CodeStarted(source=arguments.source, max_changes=arguments.max_changes, call_id=request.id))
        case Reading():
            respond("page", _read(arguments, conversation, lease.run))
        case ToolSearch():
            found = briefing.find_tools(arguments.query, _TOOLS_FOUND)
            respond("tools", f"Now available: {', '.join(found) or 'none'}", found)
        case TaskUpdate():
            _update(arguments, lease)
            task = tasks.listed_task(lease.run)
            respond("tasks", f"{_HOW_TO_GO_ON}\nIn hand: {task.text}" if task else "No task is left.")
            if arguments.failed and not task and not any(_is_achieved(task, lease.run) for task in lease.run.tasks):
                return Fail(arguments.failed)
    return None


def _update(update: TaskUpdate, lease: Lease) -> None:
    if tasks.listed_task(lease.run):
        lease.note(*tasks.ended(lease.run, update.done, update.failed))
    if update.todo is not None and (planned := tasks.revised(lease.run, update.todo)).tasks != lease.run.tasks:
        lease.note(planned)


def _is_achieved(task: ev.Task, run: Run) -> bool:
    return task.status == "done" and task.text != run.goal


def _read(reading: Reading, conversation: Conversation, run: Run) -> str:
    step = conversation.step(reading.step, run)
    if step is None:
        return f"There is no step {reading.step}."
    if reading.query:
        return excerpts.find(step.text, reading.query, conversation.result_chars)
    try:
        return excerpts.page(step.text, reading.page or 1, conversation.result_chars)
    except InputError as error:
        return str(error)
