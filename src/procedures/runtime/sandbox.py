"""The one driver of the sandbox. Monty has no files, network or environment, so a program can only ask its host."""

import ast
import re
import time
from bisect import bisect_left
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import accumulate, count
from typing import Any, Self

import pydantic_monty as monty
from pydantic import JsonValue

from ...errors import InputError
from ...formats.text import compact, shorten
from ...settings.secrets import conceal, require_revealable, reveal
from ..source.program import Program
from ..store.recording import Arguments
from .host import Ending, Finished, HandedOver, Host, ModelQuestion, Request, ToolError, ToolRequest, UserQuestion
from .plain_data import as_answer, plain
from .workers import pool

SECONDS = 10.0
"""How long a program may compute. Waiting for a tool or a model does not count."""
_LIMITS: monty.ResourceLimits = {"max_memory": 256 << 20, "max_suspensions": 100_000}
_MOST_NESTED = 8
_MOST_PRINTED = 100_000
# Monty's generator expressions are lists, which its own `next` refuses.
_PRELUDE = """
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, Optional

def next(items, *default):
    for item in items:
        return item
    if default:
        return default[0]
    raise StopIteration
"""


_Steps = Generator[Request, monty.ExternalResult, JsonValue]


class _Stop(Exception):  # noqa: N818
    """Ends every nested program at once. It never enters the sandbox, so no `except` there can catch it."""


def run_program(
    program: Program,
    args: Arguments,
    now: datetime,
    host: Host,
    others: Mapping[str, Program] | None = None,
    seconds: float = SECONDS,
) -> Ending:
    """`others` are the procedures that it may call, by name."""
    with Execution(program, args, now, others or {}, seconds) as execution:
        return execution.run(host)


class Execution:
    """One run of a program, which its host can interrupt. Until it ends or is closed, it holds a worker process.

    The program works on real secrets, and all that leaves it has stand-ins in their place.
    """

    _state: Request | Ending

    def __init__(
        self, program: Program, args: Arguments, now: datetime, others: Mapping[str, Program], seconds: float = SECONDS
    ) -> None:
        self._now, self._others, self._seconds, self._printed = now, others, seconds, ""
        self._steps = self._run(program, args, depth=0)
        self._advance(None)

    def run(self, host: Host) -> Ending:
        """To the end. After an exception of the host's, the next `run` begins with the same request."""
        while not isinstance(request := self._state, Ending):
            try:
                reply = _ask(host, request)
            except ToolError as error:
                self._advance({"exception": RuntimeError(reveal(str(error)))})
            except InputError as error:
                self._state = HandedOver(str(error), is_crash=False)
                self.close()
            else:
                self._advance({"return_value": reveal(reply)})
        return replace(request, printed=conceal(self._printed))

    def close(self) -> None:
        self._steps.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _advance(self, result: Any) -> None:
        self._deadline = time.monotonic() + self._seconds
        try:
            self._state = self._steps.send(result)
        except StopIteration as end:
            self._state = Finished(conceal(end.value))
        except _Stop as stop:
            self._state = stop.args[0]
        except (monty.MontyError, InputError) as error:
            self._state = HandedOver(conceal(_described(error)))
        self._seconds = self._deadline - time.monotonic()

    def _run(self, program: Program, args: Mapping[str, Any], depth: int) -> _Steps:
        require_revealable(dict(args))
        inputs = {"__arguments": program.check_args(reveal(dict(args)))}
        limits = _LIMITS | {"max_feed_duration_secs": max(self._deadline - time.monotonic(), 0.001)}
        # With a fixed clock and seed, a program that is run again after a crash makes the same calls.
        fixed: monty.OSPolicy = {"datetime": self._now, "sleep": "zero", "random_start": {"seed": str(self._now)}}
        with pool().checkout(limits=limits, os_policy=fixed) as session:
            session.feed_run(_PRELUDE)
            code = f"{program.source}\n{program.name}(**__arguments)" if program.name else program.source
            paused = session.feed_start(code, inputs=inputs, print_callback=self._print)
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

    def _print(self, stream: str, text: str) -> None:
        self._printed += text[: _MOST_PRINTED - len(self._printed)]

    def _serve(
        self, call: monty.FunctionSnapshot, program: Program, depth: int
    ) -> Generator[Request, monty.ExternalResult, monty.ExternalResult]:
        name, parts = str(call.function_name), count()
        positional, keywords = conceal([plain(call.args, parts), plain(call.kwargs, parts)])
        if name == "hand_over":
            reason = " ".join(map(as_answer, [*positional, *keywords.values()]))
            raise _Stop(HandedOver(shorten(reason, 1000) or "it gave no reason", is_crash=False))
        try:
            if name in _QUESTIONS:
                return (yield _QUESTIONS[name](*positional, **keywords))
            if positional:
                raise TypeError(f"{name}() takes its arguments by keyword")
        except TypeError as error:
            return {"exception": TypeError(str(error).removeprefix("_"))}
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


def _ask(host: Host, request: Request) -> JsonValue:
    match request:
        case ToolRequest():
            return host.call(request)
        case ModelQuestion():
            return host.ask_model(request)
        case UserQuestion():
            return host.ask_user(request)


def _ask_model(
    prompt: JsonValue, choices: JsonValue = None, *, data: JsonValue = None, schema: JsonValue = None
) -> ModelQuestion:
    if schema is not None:
        schema = _checked(schema)
    if choices is not None and schema is not None:
        raise TypeError("ask_model() takes choices or a schema, not both")
    return ModelQuestion(as_answer(prompt), _choices(choices), data, schema)


def _checked(schema: JsonValue) -> dict[str, JsonValue]:
    from jsonschema import Draft202012Validator, SchemaError

    # A reference could name any address, which the validator would fetch.
    if not isinstance(schema, dict) or re.search(r'"\$(ref|dynamicRef)":', compact(schema)):
        raise TypeError("ask_model() takes a JSON Schema as a dict, with no $ref")
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise TypeError(f"ask_model() got a bad schema: {shorten(error.message, 200)}") from None
    return schema


def _ask_user(question: JsonValue, choices: JsonValue = None) -> UserQuestion:
    if not as_answer(question).strip():
        raise TypeError("ask_user() takes a question")
    return UserQuestion(as_answer(question), _choices(choices))


def _choices(choices: JsonValue) -> tuple[str, ...]:
    if choices == [] or not isinstance(choices, list | None):
        raise TypeError("choices are a list of one text or more")
    return tuple(map(as_answer, choices or ()))


_QUESTIONS: dict[str, Callable[..., Request]] = {"ask_model": _ask_model, "ask_user": _ask_user}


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
