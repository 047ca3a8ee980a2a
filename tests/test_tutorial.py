"""The tutorial does what it says, by either way. Its commands run in a shell, as they stand on the page."""

import csv
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, wait_for
from tests.support.deposits import Models, reply
from tests.support.http import Server
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/tutorial.md"


def shell(script):
    done = subprocess.run(["sh", "-ec", script], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def serving(script, receiver):
    """The last line is `serve`. It gets a free port, and the notices go to the receiver."""
    *setup, serve = script.splitlines()
    shell(re.sub(r'json://[^"]+', receiver.url.replace("http", "json"), "\n".join(setup)))
    with subprocess.Popen([*serve.split(), "--port", "0"]) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.mark.timeout(400)
@pytest.mark.parametrize("with_author", [True, False])
def test_a_policy_becomes_a_program_that_runs_unattended(cli, server, monkeypatch, with_author):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    monkeypatch.setenv("PATH", str(Path(COMMAND).parent), prepend=os.pathsep)
    shutil.copytree(ROOT / "examples", "examples")
    gather, build, deploy, batch, serve, hand_in, list_waiting, approve, copy_program = blocks(PAGE, "sh")
    server.script(models := Models())

    monkeypatch.chdir(shell(gather + "pwd").strip())
    if with_author:
        models.drafts = [reply((ROOT / "examples/expenses/procedure.py").read_text().partition("# Built")[0])]
    else:
        shell(copy_program)
        for name in server.env:
            monkeypatch.delenv(name)
    assert "trusted" in shell(build)
    assert len(models.writing) == int(with_author)
    assert "8 of 8 cases pass" in shell(deploy)

    assert blocks(PAGE, "text")[0] in shell(batch)
    rows = csv.DictReader(Path("decided.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(float(row["paid"]), row["reason"]) for row in rows] == [(30, ""), (0, "no_receipt")]

    with Server(lambda asked: {}) as receiver, serving(serve, receiver):
        shell(hand_in)
        wait_for(lambda: receiver.asked and cli.json("runs", "--trigger", "claims", "--status", "completed"))
        [waiting] = cli.json("runs", "--status", "waiting")
        run_id = waiting["run_id"]
        assert run_id[:8] in shell(list_waiting)
        assert '"paid": 175.0' in shell(approve.replace("RUN", run_id))
    [notice] = receiver.asked
    assert all(part in notice.json["message"] for part in (run_id, "pay_claim", "C-34"))
    assert models.acting == []
