"""Which process owns a run or a place in the queue, and whether it still lives."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from ..storage.database import AnyRow

LEASE_SECONDS = 20


def is_held(row: AnyRow) -> bool:
    """Whether the run's owner is alive. On this machine that is known at once; elsewhere, when its lease runs out."""
    if row.owner is None or row.lease_until < time.time():
        return False
    host, _, pid = row.owner.rpartition(":")
    return host != socket.gethostname() or _is_alive(int(pid))


def _is_alive(pid: int) -> bool:
    if os.name != "posix":
        return True  # there, signal 0 is not a harmless probe
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    with suppress(OSError):  # killed, but not yet collected by its parent
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    return True


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def renewal() -> dict[str, float]:
    return {"lease_until": time.time() + LEASE_SECONDS}
