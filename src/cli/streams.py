"""Keeps stdout for a command's results, whatever its tools and their child processes print."""

import os
import sys
from typing import TextIO

_reserved: TextIO | None = None


def results() -> TextIO:
    """The stream that results are written to."""
    return _reserved or sys.stdout


def reserve_stdout() -> None:
    """From now on only `results()` reaches stdout; all else that is written there goes to stderr."""
    global _reserved
    if _reserved or sys.stdout is not sys.__stdout__ or sys.stdout is None:
        return  # done already, or a program that embeds us owns the streams
    sys.stdout.flush()
    descriptor = sys.stdout.fileno()
    _reserved = os.fdopen(os.dup(descriptor), "w", buffering=1, encoding=sys.stdout.encoding, errors=sys.stdout.errors)
    os.dup2(sys.stderr.fileno(), descriptor)
    sys.stdout = sys.stderr


def release_stdout() -> None:
    """Undo `reserve_stdout`, for a server that speaks on stdout and guards it by itself."""
    global _reserved
    if _reserved and sys.__stdout__:
        _reserved.flush()
        os.dup2(_reserved.fileno(), sys.__stdout__.fileno())
        _reserved.close()
        _reserved, sys.stdout = None, sys.__stdout__
