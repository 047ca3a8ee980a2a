import os
import pty
import re
import select
import signal
import subprocess
import termios
from functools import partial
from pathlib import Path

import pytest

from tests.support.chat_server import Reply, call
from tests.support.cli import COMMAND, wait_for
from tests.support.scripts import in_order, solver

SAVE = call("write_file", path="sum.txt", text="7")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")


def test_a_chat_is_one_thread_with_questions_and_approvals(cli, server):
    server.script(
        in_order("Seven.", call("ask_user", question="Under which name?"), SAVE, "Saved.", "You are welcome.")
    )
    done = cli("chat", stdin="What is 3 and 4?\n\nSave that\nsum.txt\na\n")
    assert (done.stdout, "Under which name?" in done.stderr) == ("Seven.\nSaved.\n", True)
    assert Path("agent_data/workspace/sum.txt").read_text() == "7"
    cli("chat", "--thread", done.stderr.split()[-1], stdin="Thanks\n")
    assert "What is 3 and 4?" in [request for request in server.requests if request.tools][-1].text


def test_ctrl_c_stops_the_turn_and_not_the_chat(cli, server):
    server.script(in_order(Reply("Too late.", delay=60), "Hello again."))
    with subprocess.Popen([COMMAND, "chat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as chat:
        print("Think hard", file=chat.stdin, flush=True)
        wait_for(lambda: server.count)
        chat.send_signal(signal.SIGINT)
        assert (chat.communicate("Hello\n")[0], chat.returncode) == ("Hello again.\n", 0)
    assert [run["status"] for run in cli.json("runs")] == ["completed", "interrupted"]


def test_at_a_terminal_the_answer_streams_and_the_arrow_key_brings_back_a_goal(cli, server):
    server.script(in_order("Hello.", "Hello again."))
    cli("run", "Greet me")
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    screen = bytearray()

    def shows(pattern):
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return re.search(pattern, screen, re.S)

    with subprocess.Popen([COMMAND, "chat"], stdin=terminal, stdout=terminal, stderr=terminal) as chat:
        try:
            for pattern, keys in [(b">", b"\x1b[A"), (b"Greet", b"\r"), (rb"Hello again\..*>", b"\x04")]:
                wait_for(partial(shows, pattern))
                os.write(keyboard, keys)
            assert chat.wait(60) == 0
        finally:
            chat.kill()
    assert [request.get("stream", False) for request in server.requests if request.tools] == [False, True]


def test_a_question_ends_a_run_as_waiting_when_nobody_is_there(cli, server):
    server.script(
        solver(call("ask_user", question="Which city?"), lambda request: f"{request.results[0].split()[-1]} it is.")
    )
    asked = cli("run", "Book a hotel", code=5)
    assert "Which city?" in asked.stderr and "--reply" in asked.stderr
    assert cli("resume", "last", "--reply", "Oslo").stdout == "Oslo it is.\n"


def test_a_dry_run_shows_what_it_would_do(cli, server):
    server.script(solver(SAVE, "Saved."))
    assert "Would run write_file" in cli("run", "Save 7", "--dry-run").stderr
    assert not Path("agent_data/workspace/sum.txt").exists()


def test_the_objective_is_planned(cli, server):
    server.script(solver("Done.", tasks=["Wash", "Dry"]))
    assert [task["text"] for task in cli.json("run", env={"AGENT_OBJECTIVE": "Do the dishes"})["tasks"]] == [
        "Wash",
        "Dry",
    ]
