"""Runs a program in Monty, which has no files, network or environment. It pauses for each tool and each judgment."""

import ast
import time
from bisect import bisect_left
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import accumulate, count
from typing import Any, Self

import pydantic_monty as monty
from pydantic import JsonValue

from ...errors import InputError
from ...formats.text import shorten
from ..source.program import Program
from ..store.recording import Arguments
from .plain_data import as_answer, plain
from .workers import pool

SECONDS = 10.0
"""How long a program may compute. Waiting for a tool or a model does not count."""
_LIMITS: monty.ResourceLimits = {"max_memory": 256 << 20, "max_suspensions": 100_000}
_MOST_NESTED = 8
# Monty's generator expressions are lists, which its own `next` refuses.
_PRELUDE = """
from datetime import date, datetime, time, timedelta
from typing import Literal, Optional

def next(items, *default):
    for item in items:
        return item
    if default:
        return default[0]
    raise StopIteration
"""


@dataclass(frozen=True)
class ToolRequest:
    function: str
    args: Arguments
    procedure: str
    site: str
    """Which call in that procedure's code. Editing the docstring does not change it."""


@dataclass(frozen=True)
class Question:
    prompt: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finished:
    answer: str


@dataclass(frozen=True)
class HandedOver:
    reason: str
    is_crash: bool = True
    """False when the program itself asked for it."""


State = ToolRequest | Question | Finished | HandedOver
_Steps = Generator[ToolRequest | Question, monty.ExternalResult, JsonValue]


class _Stop(Exception):  # noqa: N818
    """Ends every nested program at once. It never enters the sandbox, so no `except` there can catch it."""


class Execution:
    """One run of a program. `state` is what it waits for, or how it ended. Until then it holds a worker process."""

    def __init__(
        self, program: Program, args: Arguments, now: datetime, others: Mapping[str, Program], seconds: float = SECONDS
    ) -> None:
        self._now, self._others, self._seconds = now, others, seconds
        self._steps = self._run(program, args, depth=0)
        self._advance(None)

    def give(self, value: JsonValue) -> None:
        self._advance({"return_value": value})

    def fail(self, message: str) -> None:
        self._advance({"exception": RuntimeError(message)})

    def close(self) -> None:
        self._steps.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _advance(self, result: Any) -> None:
        self._deadline = time.monotonic() + self._seconds
        try:
            self.state: State = self._steps.send(result)
        except StopIteration as end:
            self.state = Finished(as_answer(end.value))
        except _Stop as stop:
            self.state = stop.args[0]
        except (monty.MontyError, InputError) as error:
            self.state = HandedOver(_described(error))
        self._seconds = self._deadline - time.monotonic()

    def _run(self, program: Program, args: Mapping[str, Any], depth: int) -> _Steps:
        inputs = {"__arguments": program.check_args(args)}
        limits = _LIMITS | {"max_feed_duration_secs": max(self._deadline - time.monotonic(), 0.001)}
        # With a fixed clock and seed, a program that is run again after a crash makes the same calls.
        fixed: monty.OSPolicy = {"datetime": self._now, "sleep": "zero", "random_start": {"seed": str(self._now)}}
        with pool().checkout(limits=limits, os_policy=fixed) as session:
            session.feed_run(_PRELUDE)
            code = f"{program.source}\n{program.name}(**__arguments)"
            paused = session.feed_start(code, inputs=inputs, print_callback=lambda stream, text: None)
            while not isinstance(paused, monty.MontyComplete):
                if time.monotonic() > self._deadline:
                    raise _Stop(HandedOver("the program ran out of time"))
                if isinstance(paused, monty.NameLookupSnapshot):
                    name = paused.variable_name
                    paused = paused.resume(value=_named(name)) if name in program.calls else paused.resume()
                elif isinstance(paused, monty.FunctionSnapshot) and not paused.is_os_function:
                    paused = paused.resume((yield from self._serve(paused, program, depth)))
                else:
                    paused = paused.resume_auto()  # with nothing mounted and no handler, this refuses
            output: JsonValue = plain(paused.output, count())
            return output

    def _serve(
        self, call: monty.FunctionSnapshot, program: Program, depth: int
    ) -> Generator[ToolRequest | Question, monty.ExternalResult, monty.ExternalResult]:
        name, parts = str(call.function_name), count()
        positional, keywords = plain(call.args, parts), plain(call.kwargs, parts)
        if name == "hand_over":
            reason = " ".join(map(as_answer, [*positional, *keywords.values()]))
            raise _Stop(HandedOver(shorten(reason, 1000) or "it gave no reason", is_crash=False))
        try:
            if name == "ask_model":
                return (yield _question(*positional, **keywords))
            if positional:
                raise TypeError(f"{name}() takes its arguments by keyword")
        except TypeError as error:
            return {"exception": TypeError(str(error).replace("_question", name))}
        if name not in self._others:
            site = f"{name}#{bisect_left(_call_offsets(program.source), call.position.start)}"
            return (yield ToolRequest(name, keywords, program.name, site))
        if depth == _MOST_NESTED:
            raise _Stop(HandedOver(f"procedures call each other more than {_MOST_NESTED} deep"))
        try:
            return {"return_value": (yield from self._run(self._others[name], keywords, depth + 1))}
        except (monty.MontyRuntimeError, InputError) as error:
            return {"exception": RuntimeError(f"{name} failed: {_described(error)}")}


def check_syntax(program: Program) -> None:
    """Refuse Python that Monty does not have, such as `yield`, and imports that it cannot make."""
    with pool().checkout(limits=_LIMITS | {"max_feed_duration_secs": SECONDS}) as session:
        try:
            session.feed_run(_PRELUDE)
            session.feed_run(program.source, print_callback=lambda stream, text: None)
        except monty.MontyError as error:
            raise InputError(f"The procedure cannot run: {_described(error)}.") from None


def _question(prompt: JsonValue, choices: JsonValue = None) -> Question:
    if not isinstance(choices, list | None):
        raise TypeError("ask_model() takes a list of choices")
    return Question(as_answer(prompt), tuple(map(as_answer, choices or ())))


def _named(name: str) -> Callable[[], None]:
    """Stands for a tool that the program uses as a value. Monty reports a call of it by this name."""

    def function() -> None: ...

    function.__name__ = function.__qualname__ = name
    return function


@lru_cache(maxsize=256)
def _call_offsets(source: str) -> list[int]:
    lines = [0, *accumulate(map(len, source.encode().splitlines(keepends=True)))]
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return sorted(lines[call.lineno - 1] + call.col_offset for call in calls)


def _described(error: Exception) -> str:
    if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
        return shorten(str(error), 1000)
    lines = [frame.line for frame in error.traceback() if frame.filename != "<python-input-0>"]  # the prelude's
    message = shorten(error.display("type-msg").removeprefix("RuntimeError: "), 1000)
    return f"line {lines[-1]}: {message}" if lines else message
