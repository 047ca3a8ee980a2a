"""A script that runs regular expressions for its parent. Only a process can be stopped in the middle of a match."""

import faulthandler
import marshal
import os
import re
import sys
from contextlib import suppress
from typing import Any

_MOST_BYTES = 1 << 30


def main() -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # the flag DEBUG prints
    with suppress(ImportError, ValueError, OSError):  # not every system has such a limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    while True:
        try:
            seconds, request = marshal.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            reply = {"return_value": _result(*request)}
        except (re.error, TypeError, ValueError, IndexError, OverflowError) as error:
            kind = "re.PatternError" if isinstance(error, re.error) else type(error).__name__
            reply = {"exc_type": kind, "message": str(error)}
        faulthandler.cancel_dump_traceback_later()
        replies.write(marshal.dumps(reply))
        replies.flush()


def _result(pattern: str, flags: int, method: str, *args: Any) -> Any:
    compiled = re.compile(pattern, flags)
    match method:
        case "compile":
            return int(compiled.flags), compiled.groups, dict(compiled.groupindex)
        case "search" | "match" | "fullmatch":
            found = getattr(compiled, method)(*args)
            return found and _described(found)
        case "finditer":
            return [_described(found) for found in compiled.finditer(*args)]
        case "findall" | "split" | "subn":
            return getattr(compiled, method)(*args)
    raise ValueError(f"a pattern has no method {method}")


def _described(found: re.Match[str]) -> tuple[Any, ...]:
    return found.regs, found.lastindex, dict(found.re.groupindex)


if __name__ == "__main__":
    main()
