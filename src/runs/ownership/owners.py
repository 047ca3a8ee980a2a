"""Which process owns a run, and whether it still lives."""

import os
import socket
import time

from ...storage.schema import AnyRow

LEASE_SECONDS = 20


def is_held(row: AnyRow) -> bool:
    """Whether the run's owner is alive. On this machine that is known at once; elsewhere, when its lease runs out."""
    if row.owner is None or row.lease_until < time.time():
        return False
    host, _, pid = row.owner.rpartition(":")
    return host != socket.gethostname() or _is_alive(int(pid))


def _is_alive(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE  # killed, but not yet collected by its parent
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def renewal() -> dict[str, float]:
    return {"lease_until": time.time() + LEASE_SECONDS}
