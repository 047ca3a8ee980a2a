"""Mended code runs from the top again, and must not make the changes that the broken code has made."""

import json
from collections.abc import Mapping

from pydantic import JsonValue

from ...errors import InputError
from ...formats.text import compact
from ...procedures.replay import result_of
from ...procedures.runtime.host import CallFailedError, Host, ModelQuestion, ToolRequest, UserQuestion
from ...procedures.runtime.labels import as_received
from ...procedures.runtime.linking import tools_called
from ...procedures.runtime.showing import call_text
from ...runs import events as ev
from ...runs.run import Run, Step
from ...tools.tool import Tool
from ..repeats import user_spoke_since


class Unrepeated:
    """A host that answers a change from the run's steps before the event `before`, and leaves the rest to `host`."""

    def __init__(self, host: Host, run: Run, before: int, tools: Mapping[str, Tool]) -> None:
        self._host, self._tools = host, tools
        self._made: dict[str, list[Step]] = {}
        self._refused: dict[str, str] = {}
        self._broken = {step.number: step for step in _changes_of_broken_code(run, before)}
        self.left_out = 0
        for step in (step for step in run.steps if step.decided.number < before and not step.decided.read_only):
            if step.outcome in ("ok", "planned"):
                self._made.setdefault(self._key(step.tool, step.args), []).append(step)
            if (reason := _refusal(step)) and not user_spoke_since(run, step):
                self._refused[self._key(step.tool, step.decided.args)] = reason

    def call(self, request: ToolRequest) -> JsonValue:
        tool = tools_called([request.function], self._tools).get(request.function)
        if tool and not tool.read_only and (self._made or self._refused) and not tool.objection(request.args):
            key = self._key(tool.name, request.args)
            if made := self._made.get(key):
                self.left_out += 1
                self._broken.pop(made[0].number, None)
                return result_of(made.pop(0))
            if key in self._refused:
                raise CallFailedError(f"{self._refused[key]} Leave this call out.")
            self._require_new(tool, request.args)
        return self._host.call(request)

    def ask_model(self, question: ModelQuestion) -> JsonValue:
        return self._host.ask_model(question)

    def ask_user(self, question: UserQuestion) -> str:
        return self._host.ask_user(question)

    def _require_new(self, tool: Tool, args: ev.Arguments) -> None:
        """Code that adds to what it reads now reads its own change, so the same line comes with another number."""
        texts = _without_numbers(as_received(tool, args))
        for step in self._broken.values() if texts else ():
            if step.tool == tool.name and _without_numbers(as_received(tool, step.args)) == texts:
                raise InputError(
                    f"{call_text(tool.name, args)} did not run, since the broken code has made "
                    f"{call_text(step.tool, step.args)}, and reads now see that. Run code again only for what is left."
                )

    def _key(self, name: str, args: ev.Arguments) -> str:
        """The same for two calls that differ only in their arguments' order, in a default, or in 5 and 5.0."""
        received = as_received(self._tools.get(name), args)
        return json.dumps([name, json.loads(compact(received), parse_float=_number)], sort_keys=True)


def _changes_of_broken_code(run: Run, before: int) -> list[Step]:
    """Those of the last snippet, if it did not get to its end."""
    marks = [event for event in run.events[: before - 1] if isinstance(event, ev.CodeStarted | ev.CodeEnded)]
    match marks[-2:]:
        case [start, ev.CodeEnded(ok=False) as end]:
            steps = (step for step in run.steps if start.number < step.decided.number < end.number)
            return [step for step in steps if step.ok and not step.decided.read_only]
    return []


def _without_numbers(args: ev.Arguments) -> ev.Arguments:
    return {name: value for name, value in args.items() if type(value) not in (int, float)}


def _number(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


def _refusal(step: Step) -> str | None:
    if step.outcome in ("rejected", "unknown"):
        return step.text
    return (
        f"The user changed this call's arguments to {compact(step.args)}." if step.args != step.decided.args else None
    )
