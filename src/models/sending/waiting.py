"""Waiting for a model in a way that the caller can end."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from queue import Empty, SimpleQueue
from threading import Event
from typing import TypeVar

from ...system.background import in_thread
from ..errors import DeadlineError, StoppedError

T = TypeVar("T")

POLL_SECONDS = 0.1


class Patience:
    """How long one call of the gateway may go on: until its time runs out, or `should_stop` says so."""

    def __init__(self, seconds: float | None, should_stop: Callable[[], bool] | None) -> None:
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._should_stop = should_stop
        self._next_poll = 0.0

    def allows(self, seconds: float) -> bool:
        return self._deadline is None or time.monotonic() + seconds < self._deadline

    def check(self) -> None:
        now = time.monotonic()
        if self._should_stop and now >= self._next_poll:
            self._next_poll = now + POLL_SECONDS
            if self._should_stop():
                raise StoppedError("The request to the model was stopped.")
        if self._deadline is not None and now >= self._deadline:
            raise DeadlineError("The time ran out before the model replied.")

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, POLL_SECONDS))

    def follow(self, source: Generator[T, None, None], silence: float | None) -> Generator[T, None, None]:
        """The items of `source`, which blocks and so is read in another thread. It is closed when we give up.

        `silence` is the longest wait for one item. A client's own limit is on each read, which keep-alives renew.
        """
        items: SimpleQueue[tuple[T] | None] = SimpleQueue()
        abandoned = Event()

        def read() -> None:
            with closing(source):
                for item in source:
                    if abandoned.is_set():
                        break
                    items.put((item,))

        reader = in_thread(read)
        reader.add_done_callback(lambda _: items.put(None))
        last_heard = time.monotonic()
        try:
            while True:
                self.check()
                try:
                    item = items.get(timeout=POLL_SECONDS)
                except Empty:
                    if silence and time.monotonic() - last_heard > silence:
                        raise TimeoutError(f"nothing came for {silence:g} seconds") from None
                    continue
                if item is None:
                    return reader.result()
                yield item[0]
                last_heard = time.monotonic()
        finally:
            abandoned.set()
