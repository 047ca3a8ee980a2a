"""Results go to stdout and notices to stderr, always as plain text."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from ..formats.text import printable
from .streams import results


def say(text: str) -> None:
    print(printable(text), file=results())


def notify(text: str) -> None:
    from ..settings.secrets import redact  # `--help` does without the settings

    print(printable(redact(text)), file=sys.stderr)


def print_json(value: Any) -> None:
    """Print plain data, Pydantic models or dataclasses as one line of JSON."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value)), file=results())


def report(value: Any, text: str, as_json: bool) -> None:
    """Print a command's result: `value` for programs, `text` for people."""
    if as_json:
        print_json(value)
    else:
        say(text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Rows as aligned columns, one line each."""
    lines = [list(header), *([" ".join(str(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


class NoticeHandler(logging.Handler):
    """Shows the library's log records as notices."""

    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage())
