"""Running a command. It is no sandbox: the command can do all that the user can, so each call is approved."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ...settings.secrets import redact
from ..failures import CutOffError

_OUTPUT_BYTES = 1_000_000
_SHARE_OF_TIMEOUT = 0.9  # so that it is stopped, and its output reported, before the call is given up on


class Shell:
    def __init__(self, folder: Path, timeout: float) -> None:
        self._folder = folder
        self._seconds = timeout * _SHARE_OF_TIMEOUT

    def shell(self, command: str) -> dict[str, Any]:
        """Run a shell command in the workspace."""
        self._folder.mkdir(parents=True, exist_ok=True)
        without_keys = {
            name: value for name, value in os.environ.items() if "[secret]" not in redact(f"{name}={value}")
        }
        # A file, because a pipe stays open for as long as anything that the command left running.
        with tempfile.TemporaryFile() as output:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(command, shell=True, cwd=self._folder, env=without_keys, **streams)
            try:
                return {"exit_code": process.wait(self._seconds), "output": _ends(output)}
            except subprocess.TimeoutExpired:
                _kill_with_children(process)
                last = _ends(output)[-1000:]
                raise CutOffError(f"it was stopped after {self._seconds:.3g} seconds. Last output: {last}") from None


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.Error):
                member.kill()
    process.wait()


def _ends(output: IO[bytes]) -> str:
    """All of the output, or its start and its end."""
    size = output.seek(0, os.SEEK_END)
    output.seek(0)
    if size <= _OUTPUT_BYTES:
        return output.read().decode(errors="replace")
    start = output.read(_OUTPUT_BYTES // 2)
    output.seek(size - _OUTPUT_BYTES // 2)
    mark = f"\n[... {size - _OUTPUT_BYTES:,} bytes cut]\n".encode()
    return (start + mark + output.read(_OUTPUT_BYTES // 2)).decode(errors="replace")
