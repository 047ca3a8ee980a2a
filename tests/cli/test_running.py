import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.chat_server import call, error
from tests.support.cli import COMMAND, wait_for
from tests.support.scripts import solver

TOOLS = '''
import pathlib, time
from os.path import join
READ_ONLY = ["locate"]

def _note(name):
    with open("calls.log", "a") as log:
        print(name, file=log)

async def locate(thing: str):
    """Where a thing is."""
    print("chatter")
    _note("locate")
    return {"place": f"shed {len(thing)}", "noise": "\\x1b[2J"}

def fetch(place: str):
    _note("fetch")
    while pathlib.Path("stall").exists():
        time.sleep(0.05)
    return "fetched"
'''
FETCH = solver(call("locate", thing="ladder"), call("fetch", place="shed 6"), "Got it.")


@pytest.fixture(autouse=True)
def tools():
    Path("tools.py").write_text(TOOLS)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")


def calls():
    return Path("calls.log").read_text().split() if Path("calls.log").exists() else []


def test_a_run_fills_three_chroma_collections_that_another_process_recalls(cli, server):
    import chromadb

    server.script(solver(call("locate", thing="ladder"), "In shed 6.", facts=["The ladder is in shed 6"]))
    done = cli("run", "Where is the ladder?", "--tools", "tools.py")
    assert done.stdout == "In shed 6.\n"
    assert all(label in done.stderr for label in ("Task ", "Call ", "Result ", "Learned ", "tokens"))
    assert "\x1b" not in done.stderr
    with chromadb.PersistentClient("agent_data/chroma", chromadb.Settings(anonymized_telemetry=False)) as client:
        kinds = {collection.metadata["kind"] for collection in client.list_collections() if collection.count()}
    assert kinds == {"procedural", "semantic", "episodic"}
    [fact] = cli.json("recall", "ladder", "--kind", "semantic")
    assert "step 1, locate" in cli("why", fact["id"]).stdout
    assert fact["id"] in cli.json("run", "Which shed has the ladder?", "--tools", "tools.py")["memories_used"]


def test_main_py_runs_the_objective(server, quick):
    server.script(solver("Hello."))
    main = Path(__file__).parents[2] / "src/main.py"
    done = subprocess.run(
        [sys.executable, main], env=os.environ | {"AGENT_OBJECTIVE": "Greet"}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "Hello.\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run"], "AGENT_OBJECTIVE"),
        (["run", " "], "empty"),
        (["run", "x", "--tools", "missing.py"], "missing.py"),
        (["run", "x", "--tools", "broken.py"], "line 1"),
        (["run", "x", "--max-steps", "0"], "max_steps"),
        (["run", "x", "--model", "local:missing.gguf"], "missing.gguf"),
        (["run", "x", "--dir", "tools.py/data"], "tools.py/data"),
        (["show", "nope"], "no run 'nope'"),
        (["remember", "x", "-i", "3"], "importance"),
        (["pin", "nope"], "no memory 'nope'"),
    ],
)
def test_bad_input_gets_one_message(cli, server, quick, args, message):
    Path("broken.py").write_text("raise RuntimeError('no')")
    assert message in cli(*args, code=2).stderr
    assert server.count == 0


def test_a_wrong_key_or_a_dead_server_interrupts_and_resume_goes_on(cli, server, quick):
    server.script(error(401, "Incorrect API key provided: scripted-key"))
    done = cli("run", "Greet", code=4)
    assert "OPENAI_API_KEY" in done.stderr
    assert "scripted-key" not in done.stderr
    with socket.socket() as unlistened:
        unlistened.bind(("127.0.0.1", 0))
        dead = {"OPENAI_BASE_URL": f"http://127.0.0.1:{unlistened.getsockname()[1]}/v1"}
        assert "cannot be reached" in cli("resume", "last", code=4, env=dead).stderr
    server.script(solver("Hello."))
    assert cli("resume", "last").stdout == "Hello.\n"


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_resume_repeats_no_call_and_reports_the_one_that_was_cut_off(cli, server, quick, stop, code):
    server.script(FETCH)
    Path("stall").touch()
    with subprocess.Popen(
        [COMMAND, "run", "Fetch the ladder", "--tools", "tools.py"], stderr=subprocess.DEVNULL
    ) as running:
        wait_for(lambda: "fetch" in calls())
        running.send_signal(stop)
    assert running.returncode == code
    assert cli.json("runs")[0]["status"] == "interrupted"
    result = cli.json("resume", "last")
    assert (calls(), result["warnings"]) == (["locate", "fetch"], ["Step 2, fetch, has an unknown outcome."])


def test_writing_a_file_waits_for_approval(cli, server, quick):
    server.script(solver(call("write_file", path="sum.txt", text="7"), "Saved."))
    assert cli.json("run", "Save 7", code=5)["waiting_for"]["tool"] == "write_file"
    assert not Path("agent_data/workspace/sum.txt").exists()
    cli("resume", "last", "--yes")
    assert Path("agent_data/workspace/sum.txt").read_text() == "7"


def test_a_call_is_edited_at_the_terminal(server, quick):
    server.script(solver(call("write_file", path="sum.txt", text="7"), "Saved."))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b'e\n{"text": "8"}\n')
    subprocess.run([COMMAND, "run", "Save 7"], stdin=terminal, capture_output=True, check=True)
    assert Path("agent_data/workspace/sum.txt").read_text() == "8"


def test_a_tools_result_is_not_the_answer_of_a_stopped_run(cli, server, quick):
    server.script(FETCH)
    assert cli("run", "Fetch the ladder", "--tools", "tools.py", "--max-steps", "1", code=3).stdout == ""


def test_teach_show_procedures_and_feedback(cli, server, quick):
    shown = {"goal": "Where is the rake?", "calls": [{"tool": "locate", "args": {"thing": "rake"}}], "answer": "shed 4"}
    Path("shown.jsonl").write_text(json.dumps(shown))
    [taught] = cli.json("teach", "shown.jsonl", "--tools", "tools.py")
    assert cli("run", "Where is the ladder?", "--tools", "tools.py").stdout == "shed 6\n"
    assert f"{taught['id']} saved" in cli("show", "last").stdout
    assert "locate(thing=thing)" in cli("procedures", taught["id"]).stdout
    cli("feedback", "last", "bad")
    assert ("retired" in cli("procedures").stdout, server.count) == (True, 0)


def test_no_memory_leaves_none(cli, server, quick):
    server.script(FETCH)
    cli("run", "Fetch the ladder", "--tools", "tools.py", "--no-memory")
    assert cli.json("stats")["active"] == 0


def test_doctor_names_what_is_wrong(cli, server, quick):
    assert "listed" in cli("doctor").stdout
    assert "BRAVE_API_KEY" in cli("doctor", code=1, env={"AGENT_SEARCH": "brave"}).stdout


def test_a_pipe_that_closes_is_no_error(cli, quick):
    cli("remember", "x")
    with subprocess.Popen([COMMAND, "recall", "x"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reading:
        reading.stdout.close()
        time.sleep(0.1)
        assert b"Traceback" not in reading.stderr.read()
