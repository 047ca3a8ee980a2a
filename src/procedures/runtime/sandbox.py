"""The one driver of the sandbox. Monty has no files, network or environment, so a program can only ask its host."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from itertools import count
from typing import Any, NoReturn, Self
from zoneinfo import ZoneInfo

import pydantic_monty as monty
from pydantic import JsonValue

from ...errors import InputError
from ...formats.text import cut, shorten
from ...settings.secrets import conceal_derived, require_revealable, reveal
from ...system import clock
from ..source.program import Program
from ..store.recording import Arguments
from .dialect import served
from .dialect.lacks import REPORT, is_lack
from .dialect.rewriting import Rewritten, rewritten
from .host import (
    NOT_RUN,
    CallFailedError,
    Ending,
    Finished,
    HandedOver,
    Host,
    ModelQuestion,
    Request,
    ToolRequest,
    UserQuestion,
)
from .plain_data import as_answer, plain
from .questions import QUESTIONS
from .workers import pool

SECONDS = 10.0
"""How long a program may compute. Waiting for a tool or a model does not count."""
_LIMITS: monty.ResourceLimits = {"max_memory": 256 << 20, "max_suspensions": 10**9}
_SECONDS_A_CALL = 0.02  # more, since on a busy machine just passing thousands of calls on can take that long
_MOST_NESTED = 8
_LONGEST_ERROR = 1000
_MOST_PRINTED = 100_000
_PROGRAM = "<python-input-1>"  # as Monty names what it is fed after the prelude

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

    A procedure works on real secrets, and all that leaves it has stand-ins in their place. A snippet gets only the
    stand-ins, as the model that wrote it does: it could print a secret in pieces.
    """

    _state: Request | Ending

    def __init__(
        self, program: Program, args: Arguments, now: datetime, others: Mapping[str, Program], seconds: float = SECONDS
    ) -> None:
        self._now, self._others, self._seconds, self._printed = now, others, seconds, ""
        self._reveal: Callable[[Any], Any] = reveal if program.name else lambda value: value
        self._lack: str | None = None
        self._steps = self._run(program, args, depth=0)
        self._advance(None)

    def run(self, host: Host) -> Ending:
        """To the end. After an exception of the host's, the next `run` begins with the same request."""
        while not isinstance(request := self._state, Ending):
            try:
                reply = _ask(host, request)
            except CallFailedError as error:
                self._advance({"exception": RuntimeError(self._reveal(str(error)))})
            except InputError as error:
                self._state = HandedOver(str(error), is_crash=False)
                self.close()
            else:
                self._advance({"return_value": self._reveal(reply)})
        return replace(request, printed=conceal_derived(self._printed))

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
            self._state = Finished(conceal_derived(end.value))
        except _Stop as stop:
            self._state = stop.args[0]
        except (monty.MontyError, InputError) as error:
            self._state = HandedOver(shorten(conceal_derived(str(error)), _LONGEST_ERROR))
        self._seconds = self._deadline - time.monotonic()

    def _run(self, program: Program, args: Mapping[str, Any], depth: int) -> _Steps:
        require_revealable(dict(args))
        inputs = {"__arguments": program.check_args(reveal(dict(args)))}
        limits = _LIMITS | {"max_feed_duration_secs": max(self._deadline - time.monotonic(), 0.001)}
        # With a fixed clock and seed, a program that is run again after a crash makes the same calls.
        fixed: monty.OSPolicy = {"datetime": self._now, "sleep": "zero", "random_start": {"seed": str(self._now)}}
        if zone := _zone_name(self._now):
            fixed["timezone"] = zone
        code = rewritten(program.source)
        with pool().checkout(limits=limits, os_policy=fixed) as session, _errors_in(code):
            not_run = session.feed_run(f"{code.prelude}\n_NOT_RUN")
            start = f"{code.code}\n{program.name}(**__arguments)" if program.name else code.code
            paused = session.feed_start(start, inputs=inputs, print_callback=self._print)
            while not isinstance(paused, monty.MontyComplete):
                self._require_sound()
                if isinstance(paused, monty.NameLookupSnapshot):
                    name = paused.variable_name
                    paused = paused.resume(value=_named(name)) if name in program.calls else paused.resume()
                elif not isinstance(paused, monty.FunctionSnapshot) or paused.is_os_function:
                    paused = paused.resume_auto()  # with nothing mounted and no handler, this refuses
                elif paused.function_name == served.FUNCTION:
                    paused = paused.resume(served.serve(paused.args, self._deadline - time.monotonic()))
                else:
                    result = yield from self._serve(paused, program, depth)
                    paused = paused.resume(
                        {"return_value": not_run} if result.get("return_value") == NOT_RUN else result
                    )
            self._require_sound()
            output: JsonValue = plain(paused.output, count())
            return output

    def _require_sound(self) -> None:
        if self._lack:
            raise _Stop(HandedOver(f"the sandbox lacks what Python has. {self._lack}"))
        if time.monotonic() > self._deadline:
            raise _Stop(HandedOver("the program ran out of time"))

    def _print(self, stream: str, text: str) -> None:
        if stream == "stderr" and REPORT in text:
            lacks = (
                shorten(conceal_derived(error), _LONGEST_ERROR) for error in text.split(REPORT)[1:] if is_lack(error)
            )
            self._lack = self._lack or next(lacks, None)
        else:
            self._printed += text
            if len(self._printed) > 2 * _MOST_PRINTED:
                self._printed = cut(conceal_derived(self._printed), _MOST_PRINTED)

    def _serve(
        self, call: monty.FunctionSnapshot, program: Program, depth: int
    ) -> Generator[Request, monty.ExternalResult, monty.ExternalResult]:
        name, parts = str(call.function_name), count()
        positional, keywords = conceal_derived([plain(call.args, parts), plain(call.kwargs, parts)])
        if name == "hand_over":
            reason = " ".join(map(as_answer, [*positional, *keywords.values()]))
            raise _Stop(HandedOver(shorten(reason, 1000) or "it gave no reason", is_crash=False))
        try:
            if name in QUESTIONS:
                return (yield QUESTIONS[name](*positional, **keywords))
            if name not in program.calls:  # a builtin that Monty lacks
                raise _Stop(HandedOver(f"the sandbox lacks {name}()"))
            if positional:
                raise TypeError(f"{name}() takes its arguments by keyword")
        except TypeError as error:
            return {"exception": error}
        if name not in self._others:
            site = f"{name}#{rewritten(program.source).call_at(call.position.start)}"
            self._deadline += _SECONDS_A_CALL
            return (yield ToolRequest(name, keywords, program.name, site))
        if depth == _MOST_NESTED:
            raise _Stop(HandedOver(f"procedures call each other more than {_MOST_NESTED} deep"))
        try:
            return {"return_value": (yield from self._run(self._others[name], keywords, depth + 1))}
        except InputError as error:
            return {"exception": RuntimeError(f"{name} failed: {error}")}


def check_syntax(program: Program) -> None:
    """Refuse Python that the sandbox does not have, such as `yield`, and imports that it cannot make."""
    imports = ["pass"] * program.source.count("\n")
    with suppress(InputError):  # the first run reports it
        for line, statement in rewritten(program.source).imports:
            imports[line - 1] += f"; {statement}"
    for source in (program.source, "\n".join(imports)):
        definitions = replace(program, source=source, name="", parameters={})
        if isinstance(ending := run_program(definitions, {}, clock.local_now(), _NoHost()), HandedOver):
            raise InputError(f"The procedure cannot run: {ending.reason}.")


class _NoHost:
    def call(self, request: Request) -> NoReturn:
        raise InputError("it makes a call outside its functions")

    ask_model = ask_user = call


def _ask(host: Host, request: Request) -> JsonValue:
    match request:
        case ToolRequest():
            return host.call(request)
        case ModelQuestion():
            return host.ask_model(request)
        case UserQuestion():
            return host.ask_user(request)


def _named(name: str) -> Callable[[], None]:
    """Stands for a tool that the program uses as a value. Monty reports a call of it by this name."""

    def function() -> None: ...

    function.__name__ = function.__qualname__ = name
    return function


def _zone_name(now: datetime) -> str | None:
    """A stored time has only its offset, so the rules are those of the user's zone, if that has the same."""
    zone = now.tzinfo if isinstance(now.tzinfo, ZoneInfo) else clock.zone()
    return zone.key if "/" in (zone.key or "") and now.astimezone(zone).utcoffset() == now.utcoffset() else None


@contextmanager
def _errors_in(code: Rewritten) -> Iterator[None]:
    """A program's error as an InputError that names the line of its source."""
    try:
        yield
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
        frames = [frame for frame in error.traceback() if frame.filename == _PROGRAM]
        where = f"line {code.line_at(frames[-1].line, frames[-1].column - 1)}: " if frames else ""
        raise InputError(where + error.display("type-msg").removeprefix("RuntimeError: ")) from None
