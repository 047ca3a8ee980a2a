"""A program's run that changes nothing: it is answered from a recording, and its side effects are only noted."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from ...errors import InputError
from ...tools.tool import Tool
from ..source.program import Program
from ..source.python_text import function_name
from ..store.recording import Arguments, RecordedCall, Recording
from .host import NOT_RUN, CallFailedError, Ending, Finished, ModelQuestion, ToolRequest, UserQuestion
from .labels import as_received
from .linking import Links
from .sandbox import run_program

LookUp = Callable[[Tool, Arguments], RecordedCall | None]
"""Makes a read that the recording lacks."""
Ask = Callable[[ModelQuestion], JsonValue]
"""Asks a model what the recording lacks."""

MOST_CALLS = 10_000
ASK_MODEL, ASK_USER = "ask_model", "ask_user"
"""Both are recorded like tools."""


@dataclass
class DryRun:
    ending: Ending | None = None
    """None if it stopped at `unanswered`."""
    unanswered: RecordedCall | None = None
    """A call that neither the recording nor anything else could answer."""
    calls: list[RecordedCall] = field(default_factory=list)
    """All that it made, in order."""
    fetched: list[RecordedCall] = field(default_factory=list)
    """Those that a real tool or model answered."""
    planned: list[ToolRequest] = field(default_factory=list)
    """Its side effects, with their call sites."""

    @property
    def output(self) -> JsonValue:
        return self.ending.value if isinstance(self.ending, Finished) else None

    @property
    def effects(self) -> list[RecordedCall]:
        return [call for call in self.calls if call.ok and not call.read_only]


def run_dry(
    program: Program, recording: Recording, links: Links, look_up: LookUp | None = None, ask: Ask | None = None
) -> DryRun:
    host = _DryHost(recording, links, look_up, ask)
    try:
        host.run.ending = run_program(program, recording.args or {}, recording.now, host, links.programs)
    except _UnansweredError as error:
        host.run.unanswered = error.args[0]
    return host.run


class _UnansweredError(Exception):
    pass


class _DryHost:
    def __init__(self, recording: Recording, links: Links, look_up: LookUp | None, ask: Ask | None) -> None:
        self._recording, self._links, self._look_up, self._ask = recording, links, look_up, ask
        self._used = set[int]()
        self.run = DryRun()

    def call(self, request: ToolRequest) -> JsonValue:
        name, args, tool = request.function, request.args, self._links.tools.get(request.function)
        if tool and (objection := tool.objection(args)):
            return self._give(RecordedCall(tool=name, args=args, result=objection, ok=False, read_only=tool.read_only))
        received = as_received(tool, args)
        recorded = self._find(name, lambda call: as_received(tool, call.args) == received)
        if self._is_change(name, tool):
            change = RecordedCall(tool=name, args=args, signature=tool.signature if tool else "")
            if recorded:
                change.result, change.ok = recorded.result, recorded.ok
            if change.ok:
                self.run.planned.append(request)
            result = self._give(change)
            return NOT_RUN if result is None else result
        if not recorded and tool and self._look_up and (recorded := self._look_up(tool, args)):
            recorded.args = args  # as the program spells them, since a test may have no tool to go by
            self.run.fetched.append(recorded)
        if not recorded:
            raise _UnansweredError(RecordedCall(tool=name, args=args, read_only=True))
        return self._give(recorded if recorded.read_only else recorded.model_copy(update={"read_only": True}))

    def ask_model(self, question: ModelQuestion) -> JsonValue:
        args = question.args

        def is_same(call: RecordedCall) -> bool:
            """Where no model can be asked, a recording that was written by hand need not repeat all of it."""
            return call.args == args if self._ask else call.args.items() <= args.items()

        if recorded := self._find(ASK_MODEL, is_same) or self._journaled(question):
            return self._give(recorded)
        asked = RecordedCall(tool=ASK_MODEL, args=args, read_only=True)
        if not self._ask:
            raise _UnansweredError(asked)
        asked.result = self._ask(question)
        self.run.fetched.append(asked)
        return self._give(asked)

    def ask_user(self, question: UserQuestion) -> str:
        """Replies are given in their order, however the questions are worded now."""

        def is_open(call: RecordedCall) -> bool:
            return id(call) not in self._used and (not question.choices or call.result in question.choices)

        if not (recorded := self._find(ASK_USER, is_open)):
            raise _UnansweredError(RecordedCall(tool=ASK_USER, args=question.args, read_only=True))
        return str(self._give(recorded))

    def _journaled(self, question: ModelQuestion) -> RecordedCall | None:
        """A run's journal has only the key of each question."""
        recorded = self._find(ASK_MODEL, lambda call: call.args == {"key": question.key})
        return recorded and recorded.model_copy(update={"args": question.args})

    def _is_change(self, name: str, tool: Tool | None) -> bool:
        if tool:
            return not tool.read_only
        labels = self._recording.labels
        labelled = [tool for tool, _ in labels.effects or ()] if labels else []
        return name in map(function_name, [*labelled, *(call.tool for call in self._recording.side_effects)])

    def _find(self, name: str, fits: Callable[[RecordedCall], bool]) -> RecordedCall | None:
        """The first that has not been given yet, or else the last."""
        calls = (*self._recording.calls, *self.run.fetched)
        same = [call for call in calls if function_name(call.tool) == name and fits(call)]
        found = next((call for call in same if id(call) not in self._used), same[-1] if same else None)
        self._used.add(id(found))
        return found

    def _give(self, call: RecordedCall) -> JsonValue:
        if len(self.run.calls) == MOST_CALLS:
            raise InputError("it never stops calling tools")
        self.run.calls.append(call)
        if not call.ok:
            raise CallFailedError(call.result)
        return call.result
