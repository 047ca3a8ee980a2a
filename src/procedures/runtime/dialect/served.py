"""What the host's own Python works out for a program: regular expressions, and the reading of dates."""

import atexit
import marshal
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import pydantic_monty as monty

from ....errors import InputError

FUNCTION = "_python"
"""As the preludes call it."""

_KINDS = {"date": date, "datetime": datetime, "time": time}
_LONGEST_DATE = 200
_idle: "list[subprocess.Popen[bytes]]" = []


def serve(args: Sequence[Any], seconds: float) -> monty.ExternalResult:
    """Raises InputError if it takes longer than `seconds`."""
    if not all(isinstance(arg, str | bytes | int | float) for arg in args):
        return {"exception": TypeError("expected a text or a number")}
    try:
        match args:
            case ["re", *request]:
                return _matched(request, seconds)
            case ["timedelta", *parts]:
                return {"return_value": timedelta(*parts)}
            case ["strptime" | "fromisoformat" as method, kind, *texts] if kind in _KINDS:
                if any(len(text) > _LONGEST_DATE for text in texts):
                    raise ValueError("the text is too long for a date")
                return {"return_value": getattr(_KINDS[kind], method)(*texts)}
        raise TypeError(f"{FUNCTION}() is the sandbox's own")
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError, AttributeError, re.error) as error:
        return {"exception": error}


def _matched(request: Sequence[Any], seconds: float) -> monty.ExternalResult:
    process = _matcher()
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(marshal.dumps((max(seconds, 0.001), list(request))))
        process.stdin.flush()
        reply: monty.ExternalResult = marshal.load(process.stdout)
    except BaseException as error:
        _end(process)
        if isinstance(error, EOFError | OSError):
            raise InputError("a regular expression ran out of time or memory") from None
        raise
    _idle.append(process)
    return reply


def _matcher() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("matching.py"))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


@atexit.register
def _end_all() -> None:
    while _idle:
        _end(_idle.pop())
