"""Native objects whose threads a forked child does not have."""

import ctypes
import os
from weakref import WeakSet

_threaded: WeakSet[object] = WeakSet()


def never_free_in_a_child(owner: object) -> None:
    """Freeing it waits for its threads, so a forked child would hang as it exits."""
    _threaded.add(owner)


def _leak_all() -> None:
    for owner in _threaded:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_leak_all)
