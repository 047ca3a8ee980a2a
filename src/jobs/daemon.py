"""A process that keeps only upkeep's schedule: one for each data folder.

A lock, not the pid file, says whether it lives.
"""

import json
import os
import plistlib
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from ..errors import InputError, PengenuityError
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..system.files import replacing
from .upkeep import LAST_PASS_FILE, recorded_pass, schedule_upkeep

_START_SECONDS = 60
_STOP_SECONDS = 30


@dataclass(frozen=True)
class DaemonStatus:
    running: bool
    pid: int | None
    last_pass: dict[str, Any] | None


class Daemon:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._lock = FileLock(directory / "daemon.lock")
        self._pid_file = directory / "daemon.pid"
        self._pass_file = directory / LAST_PASS_FILE
        self._log_file = directory / "daemon.log"
        self._command = [sys.executable, "-P", "-m", "pengenuity.main", "daemon", "run", "--dir", str(directory)]

    def status(self) -> DaemonStatus:
        last = json.loads(self._pass_file.read_text()) if self._pass_file.is_file() else None
        if not self._directory.is_dir():
            return DaemonStatus(False, None, None)
        try:
            with self._lock.acquire(blocking=False):
                self._pid_file.unlink(missing_ok=True)  # left by one that was killed
                return DaemonStatus(False, None, last)
        except Timeout:
            pid = self._pid_file.read_text().strip() if self._pid_file.is_file() else ""
            return DaemonStatus(True, int(pid) if pid.isdecimal() else None, last)

    def start(self) -> DaemonStatus:
        """Does nothing if it is running already."""
        if self.status().running:
            return self.status()
        Memory(self._directory).close()  # so that bad settings are reported here, and not only in the log
        with self._log_file.open("ab") as log:
            child = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        give_up = time.monotonic() + _START_SECONDS
        while child.poll() is None and not self._pid_file.exists() and time.monotonic() < give_up:
            time.sleep(0.05)
        if not (status := self.status()).running:
            raise PengenuityError(f"The daemon did not start. See {self._log_file}.")
        return status

    def stop(self) -> bool:
        """Returns whether it was running."""
        status = self.status()
        if status.pid is None:
            return False
        with suppress(psutil.NoSuchProcess):
            psutil.Process(status.pid).terminate()
        try:
            with self._lock.acquire(timeout=_STOP_SECONDS):
                self._pid_file.unlink(missing_ok=True)
        except Timeout:
            raise PengenuityError(f"The daemon (pid {status.pid}) is still finishing its pass.") from None
        return True

    def run(self) -> None:
        """In the foreground, until it is told to stop. Each pass reads the settings afresh, but for the interval."""
        Memory(self._directory).close()
        stopping = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        try:
            self._lock.acquire(timeout=2)  # `status` holds it for an instant
        except Timeout:
            raise InputError(f"A daemon is running for {self._directory} already.") from None
        try:
            with replacing(self._pid_file) as file:
                file.write(str(os.getpid()))
            if hasattr(os, "nice"):
                os.nice(10)
            with Memory(self._directory) as memory, closing(schedule_upkeep(store_of(memory), self.once, at_once=True)):
                stopping.wait()
        finally:
            self._pid_file.unlink(missing_ok=True)
            self._lock.release()

    def once(self) -> dict[str, Any]:
        with Memory(self._directory) as memory:
            return recorded_pass(store_of(memory))

    def unit(self, manager: str) -> str:
        if manager == "launchd":
            job = {"Label": "pengenuity.daemon", "ProgramArguments": self._command, "WorkingDirectory": str(Path.cwd())}
            return plistlib.dumps(
                job | {"RunAtLoad": True, "KeepAlive": True, "StandardErrorPath": str(self._log_file)}
            ).decode()
        words = (json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$") for word in self._command)
        return (
            "[Unit]\nDescription=Pengenuity memory upkeep\n\n[Service]\n"
            f"WorkingDirectory={str(Path.cwd()).replace('%', '%%')}\nExecStart={' '.join(words)}\n"
            "Restart=on-failure\n\n[Install]\nWantedBy=default.target"
        )
