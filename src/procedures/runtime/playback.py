"""A recorded run as a test: on its results, a program must make the same side effects and reach the same answer."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue

from ...errors import InputError
from ...formats.text import compact, shorten
from ...tools.tool import Tool
from ..routing import route
from ..source.program import Program
from ..source.python_text import function_name
from ..store.recording import Arguments, RecordedCall, Recording
from .answers import agree
from .dry_run import MOST_CALLS, LookUp
from .host import CallFailedError, HandedOver, ModelQuestion, ToolRequest, UserQuestion
from .labels import as_received
from .linking import Links
from .sandbox import run_program
from .showing import call_text, hand_over_text
from .trial import Trial

_JUDGED = "\ue000"  # stands for a text from `ask_model`, which may be anything
_MOST_PATHS = 32
_MOST_LOOK_UPS = 10


def play_back(program: Program, recording: Recording, links: Links, look_up: LookUp | None) -> Trial:
    """A program passes if some of a model's choices reproduce the run."""
    try:
        recording = recording.model_copy(update={"args": _arguments(program, recording), "calls": [*recording.calls]})
    except InputError as error:
        return Trial(recording, str(error).rstrip("."))
    paths: list[list[str]] = [[]]
    trials = []
    for path in paths:  # grows as choices are met
        playback = _Playback(program, recording, links, look_up, path)
        trials.append(playback.run())
        if not trials[-1].failure:
            return trials[-1]
        paths += playback.other_paths[: _MOST_PATHS - len(paths)]
    return trials[0]


def _arguments(program: Program, recording: Recording) -> Arguments:
    if found := route(recording.goal, [program], recording.now):
        return program.to_json(found.args)
    if recording.args is None:
        raise InputError("its goal fits none of the examples")
    return program.to_json(recording.args)


class _MismatchError(Exception):
    """The program has left the recording."""


class _Playback:
    """The host of a test."""

    def __init__(
        self, program: Program, recording: Recording, links: Links, look_up: LookUp | None, choices: Sequence[str]
    ) -> None:
        self._program, self._recording, self._links, self._look_up = program, recording, links, look_up
        self._choices, self._chosen = choices, list[str]()
        self._unused = {id(call): call for call in recording.calls}
        self._of_tool: dict[str, list[tuple[dict[str, Any], RecordedCall]]] = {}
        """Each with its arguments as the tool gets them."""
        for call in recording.calls:
            self._index(call)
        self._looked_up = self._calls = 0
        self._trial = Trial(recording)
        self.other_paths: list[list[str]] = []

    def run(self) -> Trial:
        self._trial.failure = self._play()
        if self._trial.failure and self._trial.borrowed:
            self._trial.failure += f" (the run never made {self._trial.borrowed[0]}, so it got another call's result)"
        return self._trial

    def call(self, request: ToolRequest) -> JsonValue:
        self._calls += 1
        if self._calls > MOST_CALLS:
            raise _MismatchError("it never stops calling tools")
        if isinstance(call := self._result_of(request), str):
            raise _MismatchError(call)
        if not call.ok:
            raise CallFailedError(call.result)
        return call.result

    def ask_model(self, question: ModelQuestion) -> JsonValue:
        if question.schema is not None:
            return self._fitting(question.schema)
        return self._choose(question.choices) if question.choices else _JUDGED

    def ask_user(self, question: UserQuestion) -> str:
        return self._choose(question.choices) if question.choices else _JUDGED

    def _play(self) -> str | None:
        recording = self._recording
        try:
            ending = run_program(self._program, recording.args or {}, recording.now, self, self._links.programs)
        except _MismatchError as mismatch:
            return str(mismatch)
        if isinstance(ending, HandedOver):
            return hand_over_text(ending)
        return self._judge(ending.answer)

    def _judge(self, answer: str) -> str | None:
        if left := next(self._open_effects(), None):
            return f"it never called {shorten(call_text(left.tool, left.args), 600)}"
        # A program that acts is judged by what it does, or rightly leaves undone.
        acts = self._links.has_side_effects or self._recording.side_effects
        if acts or _JUDGED in answer or agree(answer, self._recording):
            return None
        return f"it answered {shorten(answer, 300)!r}, and the run {shorten(self._recording.answer, 300)!r}"

    def _fitting(self, schema: Any) -> JsonValue:
        """A value in which each text may be anything, and each choice is tried. No number can stand for all."""
        match schema:
            case {"enum": [_, *_] as values}:
                choices: dict[str, JsonValue] = {compact(value): value for value in values}
                return choices[self._choose([*choices])]
            case {"type": "boolean"}:
                return self._fitting({"enum": [True, False]})
            case {"properties": dict(fields)}:
                return {name: self._fitting(field) for name, field in fields.items()}
            case {"type": "array"}:
                return [self._fitting(schema.get("items"))]
            case {"type": "integer" | "number"}:
                return 0
        return _JUDGED

    def _choose(self, choices: Sequence[str]) -> str:
        if len(self._chosen) < len(self._choices):
            self._chosen.append(self._choices[len(self._chosen)])
        else:
            self.other_paths += [[*self._chosen, other] for other in choices[1:]]
            self._chosen.append(choices[0])
        return self._chosen[-1]

    def _result_of(self, request: ToolRequest) -> RecordedCall | str:
        """The recorded call that answers a request, or why there is none."""
        tool, asked = self._links.tools.get(request.function), shorten(call_text(request.function, request.args), 600)
        if tool and _JUDGED not in asked and (objection := tool.objection(request.args)):
            return f"it called {asked}. {objection.rstrip('.')}"
        received, recorded = as_received(tool, request.args), self._of_tool.get(request.function, [])
        of_tool, same = [call for _, call in recorded], [call for args, call in recorded if _same(received, args)]
        reads = tool.read_only if tool else any(call.read_only for call in of_tool)
        if reads:
            self._trial.reads.append(shorten(call_text(request.function, received), 600))
        if call := self._take(same):
            if not reads and request.procedure == self._program.name:
                self._trial.sites.add(request.site)
            return call
        if not reads:
            expected = "; ".join(call_text(call.tool, call.args) for call in self._open_effects())
            return f"it called {asked}, where the run had left: {shorten(expected, 1000) or 'no side effect'}"
        return same[-1] if same else self._unrecorded(tool, request.args, of_tool, asked)

    def _unrecorded(
        self, tool: Tool | None, args: Arguments, of_tool: Sequence[RecordedCall], asked: str
    ) -> RecordedCall | str:
        # The run's side effects have changed what a look-up would find, so its own results come first.
        may_look_up = tool and self._look_up and self._looked_up < _MOST_LOOK_UPS
        if (self._recording.side_effects or not may_look_up) and (call := self._take([c for c in of_tool if c.ok])):
            self._trial.borrowed.append(asked)
            return call
        if tool and self._look_up and may_look_up and (call := self._look_up(tool, args)):
            self._looked_up += 1
            self._recording.calls.append(call)
            self._index(call)
            return call
        return f"it called {asked}, for which the run has no result"

    def _index(self, call: RecordedCall) -> None:
        function = function_name(call.tool)
        self._of_tool.setdefault(function, []).append((as_received(self._links.tools.get(function), call.args), call))

    def _take(self, calls: Sequence[RecordedCall]) -> RecordedCall | None:
        return next((self._unused.pop(id(call)) for call in calls if id(call) in self._unused), None)

    def _open_effects(self) -> Iterator[RecordedCall]:
        return (call for call in self._unused.values() if call.ok and not call.read_only)


def _same(made: Any, recorded: Any) -> bool:
    if isinstance(made, dict) and isinstance(recorded, dict):
        return made.keys() == recorded.keys() and all(_same(made[name], recorded[name]) for name in made)
    if isinstance(made, list) and isinstance(recorded, list):
        return len(made) == len(recorded) and all(map(_same, made, recorded))
    return made == recorded or (isinstance(made, str) and _JUDGED in made)
