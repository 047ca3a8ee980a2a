"""What the program that drives a run brings to it. None of it is stored, so a resume brings its own."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .events import Event

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from langchain_core.runnables import RunnableConfig

Check = Callable[[str], object]
Approve = Callable[[str, dict[str, Any]], bool | Mapping[str, Any] | None]
"""Given a tool's name and arguments: True approves, False rejects, new arguments edit, and None leaves it waiting."""


@dataclass(frozen=True)
class Caller:
    check: Check | None = None
    approve: Approve | None = None
    ask: Callable[[str], str | None] | None = None
    """Puts a question to the user. None leaves the run waiting."""
    on_event: Callable[[Event], None] | None = None
    wants_tokens: bool = False
    before_request: Callable[[], None] | None = None
    config: "RunnableConfig | None" = None
    stop: threading.Event | None = None
    loop: "AbstractEventLoop | None" = None
    """Where async tools run."""
