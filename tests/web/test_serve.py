import re
import signal
import subprocess
import threading
from contextlib import contextmanager

from tests.support.cli import COMMAND
from tests.support.scripts import solver
from tests.web.support import Client, until


@contextmanager
def serving():
    command = [COMMAND, "serve", "--port", "0", "--no-builtin-tools"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with Client(*re.search(r"(http\S+)/#token=(\S+)", process.stdout.readline()).groups()) as client:
                yield process, client
        finally:
            process.kill()


def test_ctrl_c_is_quiet_and_every_run_goes_on_after_a_restart(server, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    released = threading.Event()
    server.script(lambda request: released.wait(60) and solver("Done."))
    with serving() as (process, client):
        ids = [client.start(f"Wait {number}") for number in range(6)]
        until(lambda: server.count == 4)
        with client.stream("GET", f"/api/runs/{ids[0]}/events") as watching:
            process.send_signal(signal.SIGINT)
            watching.read()
        assert (process.communicate(timeout=30)[1].strip(), process.returncode) == ("", 130)
    released.set()
    with serving() as (_, client):
        assert [client.settled(id)["answer"] for id in ids] == ["Done."] * 6
