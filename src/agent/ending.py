"""How an attempt ends: the answer is given and checked, and only then is anything learned."""

from collections.abc import Callable, Iterator
from functools import cache
from inspect import iscoroutine

from pydantic import JsonValue

from ..errors import InputError
from ..formats.text import compact, shorten
from ..memory.language.words import content_terms
from ..models.errors import ContextError, ReplyError
from ..runs import events as ev
from ..runs.caller import Check
from ..runs.expectation import meets
from ..runs.ownership.lease import Lease
from ..runs.run import Run
from ..tools.failures import describe
from . import tasks
from .answer_stream import AnswerStream
from .prompts import prompt
from .run_model import RunModel

Learn = Callable[[bool | None, bool], list[ev.Event]]
"""Given the check's verdict, and whether the attempt is the last one."""

_SEARCHED_CHARS = 50_000


class Ending:
    def __init__(
        self, lease: Lease, model: RunModel, check: Check | None, stream: AnswerStream | None, learn: Learn
    ) -> None:
        self._lease, self._model, self._check, self._stream, self._learn = lease, model, check, stream, learn

    def answer(self, text: str, data: JsonValue = None) -> None:
        try:
            data = self._shaped(text, data)
        except (ReplyError, ContextError) as error:
            self.fail(f"The answer ({shorten(text, 200)}) could not be put into the response format. {error}")
            return
        run = self._lease.run
        if self._stream:
            self._stream.finish(text)
        self._lease.note(
            *tasks.answered(run, text), ev.Answered(answer=text, sources=[*_sources(run, text)], data=data)
        )
        self._lease.publish()

    def conclude(self) -> None:
        """Check the answer, learn, and end the run or try again."""
        lease, passed = self._lease, self._passes()
        run = lease.run
        may_retry = len(run.wrong_answers) < run.options.retries and run.steps_spent < run.options.max_steps
        if passed is False and may_retry:
            lease.commit(*self._learn(passed, False), ev.Checked(passed=False, retry=True), tasks.whole_goal(run))
        elif passed is False:
            ended = ev.Ended(status="failed", reason="The answer failed its check.")
            lease.commit(*self._learn(passed, True), ev.Checked(passed=False), ended)
        else:
            checked = [ev.Checked(passed=True)] if passed else []
            lease.commit(*self._learn(passed, True), *checked, ev.Ended(status="completed"))

    def fail(self, reason: str) -> None:
        lease = self._lease
        if self._stream:
            self._stream.retract()
        learned = self._learn(None, True)
        lease.note(*tasks.ended(lease.run, [], reason))
        if lease.run.task:
            lease.note(tasks.revised(lease.run, []))
        lease.commit(*learned, ev.Ended(status="failed", reason=reason))

    def _shaped(self, text: str, returned: JsonValue) -> JsonValue:
        """What a program has returned in the right shape needs no request."""
        run = self._lease.run
        if not run.options.response_schema or (returned is not None and _fits(returned, run.options.response_schema)):
            return returned
        from langchain_core.messages import HumanMessage, SystemMessage

        messages = [SystemMessage(prompt("shape")), HumanMessage(f"The goal: {run.goal}\nThe answer: {text}")]
        data: JsonValue = self._model.gateway.ask(messages, run.options.response_schema, **self._model.options())
        return data

    def _passes(self) -> bool | None:
        run = self._lease.run
        if run.answered is None:
            return None
        if self._check is None:
            return meets(run.answered.answer, run.options.expect) if run.options.expect else None
        self._lease.commit()
        try:
            if iscoroutine(verdict := self._check(run.answered.answer)):
                verdict.close()
                raise TypeError("a check cannot be async")  # a coroutine is true, whatever it would return
            return bool(verdict)
        except Exception as error:
            raise InputError(f"The check raised {describe(error)}. The run {run.id} can be resumed.") from error


def _fits(value: JsonValue, schema: dict[str, JsonValue]) -> bool:
    from jsonschema import Draft202012Validator

    return bool(Draft202012Validator(schema).is_valid(value))


def _sources(run: Run, text: str) -> Iterator[ev.Citation]:
    """The calls and memories that hold what the answer adds to the goal. Of a program's, each tool's last counts."""
    said = cache(lambda: set(content_terms(text)) - set(content_terms(run.goal)))

    def is_echoed(source: str) -> bool:
        return not said().isdisjoint(content_terms(source[:_SEARCHED_CHARS]))

    succeeded = [step for step in run.steps if step.ok and not step.decided.is_rehearsal]
    by_programs = {step.tool: step for step in succeeded if step.is_programs}
    holding = [*by_programs.values(), *(step for step in succeeded if not step.is_programs and is_echoed(step.text))]
    for step in holding or succeeded:
        yield ev.Citation(label=shorten(f"{step.tool}({compact(step.args)})", 120), step=step.number)
    for memory in run.memories if not holding else ():
        if memory.kind in ("semantic", "episodic") and is_echoed(memory.text):
            yield ev.Citation(label=shorten(memory.text, 120), memory=memory.id)
