"""A task so far, as messages. They only ever grow at the end, so a server can reuse its cache."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import accumulate

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from ..memory.language.words import content_terms
from ..models.prompting import compact
from ..models.usage import CHARS_PER_TOKEN
from ..runs import events as ev
from ..runs.run import Step
from ..tools.excerpts import cut
from .session import Session

READ_RESULT = "read_result"
_LONGEST_RESULT = 8000
_LONGEST_SMALL_RESULT = 1000
_SUMMARY_CHARS = 2000


def result_limit(session: Session) -> int:
    """The characters of one result that a prompt holds."""
    share = int(session.runner.gateway.context_tokens * CHARS_PER_TOKEN / 5)
    return min(share, _LONGEST_SMALL_RESULT if session.is_small else _LONGEST_RESULT)


def steps_in_view(session: Session, task: ev.Task) -> list[Step]:
    run = session.run
    return [step for step in run.steps if run.is_one_task or step.decided.task in (None, task.id)]


def transcript(session: Session, task: ev.Task) -> list[BaseMessage]:
    run, in_view = session.run, {step.number: step for step in steps_in_view(session, task)}
    system = session.prompt("system_small" if session.is_small else "system", identity=session.identity)
    messages: list[BaseMessage] = [SystemMessage(system), HumanMessage(_briefing(session, task))]
    wrong = iter(run.wrong_answers)
    for event in run.events:
        match event:
            case ev.Called() if step := in_view.get(event.step):
                messages += _exchange(event.number, step.tool, step.args, _shown(session, step), step.decided.thought)
            case ev.Advised() if event.task == task.id:
                messages += _exchange(event.number, event.tool, event.args, event.text)
            case ev.Checked(retry=True):
                said = compact({"answer": next(wrong)}) if session.is_small else next(wrong)
                messages += [AIMessage(said), HumanMessage(f"That answer is wrong. Try another way: {run.goal}")]
    if session.is_small and isinstance(messages[-1], ToolMessage):
        messages.append(HumanMessage(task.text))  # a small model attends to what it read last
    return messages


def reading(session: Session, task: ev.Task) -> list[BaseMessage]:
    """For the small model, once only the answer is left: it reads a plain text far better than a record of calls."""
    texts = [_shown(session, step) for step in steps_in_view(session, task) if step.ok]
    told = [m.text for m in session.run.recalled[task.id].memories if m.kind == "semantic" and not m.episode]
    question = "\n\n".join([*context(session), *told, *texts, f"Question: {task.text}"])
    return [SystemMessage(session.prompt("read_small", identity=session.identity)), HumanMessage(question)]


def context(session: Session) -> Iterator[str]:
    """What came before the goal: the earlier goals of its thread."""
    for earlier in session.earlier_runs:
        goal, answer = cut(earlier.goal, _SUMMARY_CHARS), cut(earlier.answer or "", _SUMMARY_CHARS)
        yield f"Earlier goal: {goal}\nIts answer: {answer}"


def progress(tasks: Sequence[ev.Task]) -> Iterator[str]:
    for task in tasks:
        yield f"- {task.text} ({task.status})" + (f": {cut(task.result, _SUMMARY_CHARS)}" if task.result else "")


def _briefing(session: Session, task: ev.Task) -> str:
    run = session.run
    parts = list(context(session))
    if memories := run.recalled[task.id].memories:
        lines = (m.text if session.is_small else f"{m.text} ({m.source}, {m.age})" for m in memories)
        parts.append("You remember:\n" + "\n".join(f"- {line}" for line in lines))
    if run.is_one_task:
        return "\n\n".join([*parts, run.goal])
    plan = "\n".join(progress(run.tasks))
    return "\n\n".join([*parts, f"The whole goal: {run.goal}", f"The plan:\n{plan}", f"Do only this task: {task.text}"])


def _shown(session: Session, step: Step) -> str:
    limit = result_limit(session)
    if session.is_small and (len(step.text) > limit or "\n\n" in step.text):
        return _for_small_model(step.text, session.run.goal, limit)
    return (
        cut(step.text, limit, f"Call {READ_RESULT} with step {step.number} and a page or a query for the rest.")
        or "(empty)"
    )


def _for_small_model(text: str, goal: str, limit: int) -> str:
    """It cannot page, and takes its answer from any paragraph in sight. So it gets only those that fit best."""
    asked = set(content_terms(goal))
    pieces = [piece for part in text.split("\n\n") for piece in textwrap.wrap(part, limit, replace_whitespace=False)]
    # A search has put its best first already, and a word or two in common should not undo that.
    merit = {piece: len(asked.intersection(content_terms(piece))) - min(place, 2) for place, piece in enumerate(pieces)}
    top = max(merit.values(), default=0)
    best = [piece for piece in merit if merit[piece] == top]
    kept = [piece for piece, size in zip(best, accumulate(map(len, best)), strict=True) if size <= limit]
    return "\n\n".join(kept)


def _exchange(number: int, tool: str, args: ev.Arguments, result: str, thought: str = "") -> list[BaseMessage]:
    id = f"call{number:05}"  # some servers insist on nine letters or digits
    return [
        AIMessage(thought, tool_calls=[{"id": id, "name": tool, "args": args}]),
        ToolMessage(result, tool_call_id=id),
    ]
