"""Mended code runs from the top again, and must not make the changes that the broken code has made."""

import json
from collections.abc import Mapping

from pydantic import JsonValue

from ...formats.text import compact
from ...procedures.replay import result_of
from ...procedures.runtime.host import Host, ModelQuestion, ToolError, ToolRequest, UserQuestion
from ...procedures.runtime.labels import as_received
from ...procedures.runtime.linking import tools_called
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
                return result_of(made.pop(0))
            if key in self._refused:
                raise ToolError(f"{self._refused[key]} Leave this call out.")
        return self._host.call(request)

    def ask_model(self, question: ModelQuestion) -> JsonValue:
        return self._host.ask_model(question)

    def ask_user(self, question: UserQuestion) -> str:
        return self._host.ask_user(question)

    def _key(self, name: str, args: ev.Arguments) -> str:
        """The same for two calls that differ only in their arguments' order, in a default, or in 5 and 5.0."""
        received = as_received(self._tools.get(name), args)
        return json.dumps([name, json.loads(compact(received), parse_float=_number)], sort_keys=True)


def _number(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


def _refusal(step: Step) -> str | None:
    if step.outcome in ("rejected", "unknown"):
        return step.text
    return (
        f"The user changed this call's arguments to {compact(step.args)}." if step.args != step.decided.args else None
    )
