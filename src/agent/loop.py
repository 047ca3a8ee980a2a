"""The loop. The journal alone says what is next, so a run resumes by the same path that it began on.

goal -> route -> policy.next(run) -> CallTools -> executor -> journal -> policy.next(run) ...
                                  -> AskUser (wait) | Answer | Fail -> learn
"""

from collections.abc import Callable

from ..errors import ConflictError, InputError
from ..runs import events as ev
from ..runs.budget import PauseError
from ..runs.executor import Executor
from ..runs.journal import checked_goal
from ..runs.lease import Lease
from ..runs.policy import Answer, AskUser, CallTools, Fail, Policy
from ..runs.run import Run
from .ending import Ending
from .learning.episodes import keep_words

Ask = Callable[[str], str | None]


def run_loop(
    lease: Lease, policy_of: Callable[[Run], Policy], executor: Executor, ending: Ending, ask: Ask | None
) -> None:
    """Until the run has ended. A pause is a PauseError."""
    while (run := lease.run).status == "running":
        if run.open_steps:
            executor.advance()
        elif run.asked:
            _wait_for_reply(lease, run.asked.question, ask)
        elif run.answered:
            ending.conclude()
        else:
            match policy_of(run).next(run):
                case CallTools() as calls:
                    executor.accept(calls)
                case AskUser(question, id):
                    lease.note(ev.Asked(question=question, call_id=id))
                case Answer(text):
                    ending.answer(text)
                case Fail(reason):
                    ending.fail(reason)


def tell(lease: Lease, reply: str) -> None:
    """The user's reply to the run's question. Like the goal, it is something that the user has said."""
    run, text = lease.run, checked_goal(reply, "reply")
    if run.asked is None:
        raise InputError(f"The run {run.id} has asked no question, so it takes no reply.")
    lease.commit(ev.UserReplied(text=text), also=keep_words(run, text, f"reply-{run.asked.number}"))


def require_open(run: Run, asked: int | None) -> None:
    """A reply to one question must not be taken for a reply to the next."""
    if asked is not None and not (run.asked and run.asked.number == asked):
        raise ConflictError(f"That question of the run {run.id} was answered already.")


def _wait_for_reply(lease: Lease, question: str, ask: Ask | None) -> None:
    with lease.waiting():
        reply = ask(question) if ask else None
    if not (reply and reply.strip()):
        raise PauseError("waiting", f"It asks: {question}")
    tell(lease, reply)
