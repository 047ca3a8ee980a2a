"""A run as it happens: its progress on stderr, and its answer on stdout as soon as there is one."""

from typing import TYPE_CHECKING

from ..formats.text import compact, printable
from ..runs import events as ev
from ..runs.caller import Caller
from ..runs.result import RunResult, result_of
from ..runs.run import RunOptions
from .output import notify, say
from .progress import CodeCalls, lines
from .questions import ask_approval, ask_question, is_attended
from .streams import results

if TYPE_CHECKING:
    from ..agent.runner import Runner

_WIDTH = 160


class Terminal:
    """In a chat it shows less of the progress, and asks its questions even of a pipe."""

    def __init__(self, *, shows_answer: bool = True, is_chat: bool = False) -> None:
        self._shows_answer, self._is_chat = shows_answer, is_chat
        self._can_ask = is_chat or is_attended()
        self._in_line = self._has_answered = False
        self._code_calls = CodeCalls()

    def drive(self, runner: "Runner", run_id: str, options: RunOptions) -> tuple[RunResult, bool]:
        """The result, and whether Ctrl-C brought it about."""
        self._code_calls = CodeCalls(is_in_code=runner.journal.load(run_id).code is not None)
        caller = Caller(
            approve=ask_approval if self._can_ask else None,
            ask=ask_question if self._can_ask else None,
            on_event=self._show,
            wants_tokens=self._shows_answer and results().isatty(),  # a pipe could not take a retraction
        )
        try:
            result, was_ctrl_c = runner.drive(run_id, caller, options=options), False
        except KeyboardInterrupt:
            result, was_ctrl_c = result_of(runner.journal.load(run_id)), True
        if self._shows_answer and not self._has_answered and result.answer:
            say(result.answer)
        for call in result.planned:
            notify(f"Would run {call.tool}({compact(call.args)})")
        for warning in result.warnings:
            notify(f"Warning: {warning}")
        return result, was_ctrl_c

    def _show(self, event: ev.Event) -> None:
        if isinstance(event, ev.Token):
            print(printable(event.text), end="", file=results(), flush=True)
            self._in_line = self._has_answered = True
            return
        if self._in_line:
            print(file=results(), flush=True)
            self._in_line = False
        if isinstance(event, ev.Retracted):
            self._has_answered = False
        elif isinstance(event, ev.Answered) and self._shows_answer and not self._has_answered:
            print(printable(event.answer), file=results(), flush=True)
            self._has_answered = True
        if not self._code_calls.hides(event) and self._is_worth_showing(event):
            for line in lines(event, _WIDTH):
                notify(line)

    def _is_worth_showing(self, event: ev.Event) -> bool:
        match event:
            case ev.Asked() | ev.UserReplied() if self._can_ask:
                return False  # the user has just seen it
            case ev.Retrying():
                return False  # the log has just said so
            case ev.Planned() if self._is_chat:
                return len(event.tasks) > 1
            case ev.Called() if self._is_chat:
                return event.outcome != "ok"
            case ev.Ended() if self._is_chat:
                return event.status != "completed"
        return not self._is_chat or isinstance(
            event, ev.Decided | ev.CodeStarted | ev.CodeEnded | ev.Replaying | ev.HandedOver | ev.Learned
        )
