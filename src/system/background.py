"""Runs other people's code so that it can be given up on: in daemon threads, which never keep the process alive."""

import asyncio
import os
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")

_CANCEL_GRACE = 0.5  # seconds for an event loop to show that it still turns
_EXIT_GRACE = 2  # seconds for the process to end in the usual way

_has_given_up = threading.Event()


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Always a new one, so that what a tool leaves on its thread (a session, an event loop) reaches no other call."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001  (handed to whoever waits)
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), name="pengenuity-work", daemon=True).start()
    return future


_awaited: set[Future[Any]] = set()


def is_done_within(future: Future[Any], seconds: float) -> bool:
    """Wait for `future`. Work that is not done by then, or at Ctrl-C, is given up on."""
    _awaited.add(future)
    try:
        return bool(wait([future], min(seconds, threading.TIMEOUT_MAX)).done)
    finally:
        if not future.done():
            _has_given_up.set()
        _awaited.discard(future)


def exit_despite_hung_work(code: int) -> None:
    """For a command that has finished. Python waits at exit for the thread pools that a hung tool has started."""
    if _has_given_up.is_set() or _awaited:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):  # closed by whoever read it
                stream.flush()
        timer = threading.Timer(_EXIT_GRACE, os._exit, [code])
        timer.daemon = True
        timer.start()


class _DaemonExecutor(ThreadPoolExecutor):
    """Python joins the threads of an ordinary executor at exit, even those that hang."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return in_thread(lambda: fn(*args, **kwargs))


class EventLoop:
    """One lasting loop, because async clients and sessions only work on the loop that opened them."""

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)  # the loop's thread does not live on in a child

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def run(
        self, work: Callable[[], Awaitable[T]], timeout: float, instead: asyncio.AbstractEventLoop | None = None
    ) -> Future[T]:
        """Wait for `work`, on this loop or `instead`. If the future that is returned is cancelled, time ran out."""

        async def start() -> T:
            try:
                return await work()
            except (SystemExit, KeyboardInterrupt) as error:  # bare, these two would stop the caller's loop
                raise BaseExceptionGroup("", [error]) from None

        loop = instead if instead and instead.is_running() else self._running()
        future = asyncio.run_coroutine_threadsafe(start(), loop)
        try:
            is_done_within(future, timeout)
        finally:
            future.cancel()
        return future

    def replace_if_blocked(self) -> None:
        """A coroutine that hangs without awaiting would take every later one with it."""
        if (loop := self._loop) is None:
            return
        turned = threading.Event()
        loop.call_soon_threadsafe(turned.set)
        if not turned.wait(_CANCEL_GRACE):
            with self._lock:
                if self._loop is loop:
                    self._loop = None

    def _running(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._loop.set_default_executor(_DaemonExecutor())
                threading.Thread(target=_turn, args=(self._loop,), name="pengenuity-loop", daemon=True).start()
            return self._loop


def _turn(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio stops the loop on these two, after storing them in the task that raised them.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
