"""The loop. The journal alone says what is next, so a run resumes by the same path that it began on.

goal -> route -> policy.next(run) -> CallTools -> executor -> journal -> policy.next(run) ...
                                  -> AskUser (wait) | Answer | Fail -> learn
"""

from collections.abc import Callable

from ..errors import ConflictError, InputError
from ..runs import events as ev
from ..runs.execution.budget import PauseError
from ..runs.execution.executor import Executor
from ..runs.journal import checked_goal
from ..runs.ownership.lease import Lease
from ..runs.policy import Answer, AskUser, CallTools, Fail, Policy
from ..runs.run import Run
from .ending import Ending
from .learning.episodes import keep_words

Ask = Callable[[str], str | None]


def run_loop(
    lease: Lease, policy_of: Callable[[Run], Policy], executor: Executor, ending: Ending, ask: Ask | None
) -> None:
    """Until the run has ended. A pause is a PauseError."""
    executor.recover_secrets()
    while (run := lease.run).status == "running":
        if run.open_steps:
            executor.advance()
        elif run.asked:
            _wait_for_reply(lease, run.asked, ask)
        elif run.answered:
            ending.conclude()
        else:
            match policy_of(run).next(run):
                case CallTools() as calls:
                    executor.accept(calls)
                case AskUser(question, id, choices):
                    lease.note(ev.Asked(question=question, call_id=id, choices=[*choices]))
                case Answer(text, data):
                    ending.answer(text, data)
                case Fail(reason):
                    ending.fail(reason)


def record_reply(lease: Lease, reply: str) -> None:
    """The user's reply to the run's question. Like the goal, it is something that the user has said."""
    run, text = lease.run, checked_goal(reply, "reply")
    if run.asked is None:
        raise InputError(f"The run {run.id} has asked no question, so it takes no reply.")
    if run.asked.choices:
        if (chosen := _chosen(run.asked, text)) is None:
            raise InputError(f"The reply must be one of: {', '.join(run.asked.choices)}. The run {run.id} still waits.")
        text = chosen
    lease.commit(ev.UserReplied(text=text), also=keep_words(run, text, f"reply-{run.asked.number}"))


def require_open(run: Run, asked: int | None) -> None:
    """A reply to one question must not be taken for a reply to the next."""
    if asked is not None and not (run.asked and run.asked.number == asked):
        raise ConflictError(f"That question of the run {run.id} was answered already.")


def _wait_for_reply(lease: Lease, asked: ev.Asked, ask: Ask | None) -> None:
    """After a reply that is none of the choices, the question is still open, and the loop asks it again."""
    question = f"{asked.question} [{' / '.join(asked.choices)}]" if asked.choices else asked.question
    with lease.waiting():
        reply = ask(question) if ask else None
    if not (reply and reply.strip()):
        raise PauseError("waiting", f"It asks: {question}")
    if not asked.choices or _chosen(asked, reply) is not None:
        record_reply(lease, reply)


def _chosen(asked: ev.Asked, reply: str) -> str | None:
    """The choice that is written this way: exactly, or else but for case and spacing."""
    if reply in asked.choices:
        return reply
    alike = {choice for choice in asked.choices if choice.casefold().split() == reply.casefold().split()}
    return alike.pop() if len(alike) == 1 else None
