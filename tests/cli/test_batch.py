import csv
import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from pengenuity import Agent, Memory
from tests.support import services
from tests.support.chat_server import error
from tests.support.cli import COMMAND, wait_for
from tests.support.scripts import doubler, solver

TOOLS = """
READ_ONLY = True
def double(number: int):
    with open("calls.log", "a") as log:
        print(number, file=log)
    return 2 * number
"""
BATCH = ["batch", "goals.csv", "-o", "out.jsonl", "--tools", "tools.py"]


@pytest.fixture(autouse=True)
def set_up(monkeypatch, server):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    Path("tools.py").write_text(TOOLS)
    server.script(doubler)


def write_goals(count):
    Path("goals.csv").write_text(
        "goal,expect,team\n" + "".join(f"Double {n},{2 * n},kestrel\n" for n in range(1, count + 1))
    )


def lines():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def calls():
    return Counter(Path("calls.log").read_text().split() if Path("calls.log").exists() else ())


def test_later_goals_gain_from_earlier_ones_and_a_failure_stops_nothing(cli, server):
    Path("goals.csv").write_text(
        "id,goal,expect,team\na,Double 1,2,kestrel\nb,Halve 9,osprey,kestrel\nc,Double 3,6,kestrel\n"
    )
    summary = cli.json(*BATCH, "--jobs", "1", code=1)
    assert [(r["id"], r["passed"], r["replayed"], r["team"]) for r in lines()] == [
        ("a", True, False, "kestrel"),
        ("b", False, False, "kestrel"),
        ("c", True, True, "kestrel"),
    ]
    assert (summary["passed"], summary["failed"], summary["usage"]["model_calls"]) == (2, 1, server.count)
    stored = b"".join(path.read_bytes() for path in Path("agent_data").glob("*.db*"))
    assert not any(word in json.dumps(server.requests) or word.encode() in stored for word in ("kestrel", "osprey"))
    before = lines()
    cli(*BATCH, code=1)
    assert lines() == before
    server.script(solver("osprey"))
    cli(*BATCH, "--retry-failed")
    assert [(row["run_id"], row["passed"]) for row in lines()] == [(row["run_id"], True) for row in before]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_goes_on_after_a_kill(cli, server, stop):
    write_goals(12)
    server.delay = 0.1
    with subprocess.Popen([COMMAND, *BATCH, "--isolate"], stderr=subprocess.DEVNULL) as running:
        wait_for(lambda: len(calls()) >= 5 and any(len(request.results) for request in server.requests[-1:]))
        running.send_signal(stop)
    assert running.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[stop]
    finished = {
        json.loads(request["messages"][2]["tool_calls"][0]["function"]["arguments"])["number"]
        for request in server.requests
        if request.results
    }
    cli(*BATCH, "--isolate")
    assert [(row["answer"], row["replayed"]) for row in lines()] == [(str(2 * n), False) for n in range(1, 13)]
    assert {calls()[str(number)] for number in finished} == {1}


def test_a_row_added_above_runs_alone(cli):
    write_goals(2)
    cli(*BATCH)
    Path("goals.csv").write_text(Path("goals.csv").read_text().replace("team\n", "team\nDouble 9,18,\n"))
    cli(*BATCH)
    assert (len(lines()), calls()) == (3, {"1": 1, "2": 1, "9": 1})


def test_an_exhausted_quota_halts_resumably(cli, server):
    write_goals(5)
    server.script(error(429, "balance is zero", "insufficient_quota"))
    assert "billing" in cli(*BATCH, "--jobs", "1", code=4).stderr
    assert server.count == 1
    server.script(doubler)
    cli(*BATCH)
    assert len(lines()) == 5


def test_a_limit_on_tokens_halts(cli):
    write_goals(5)
    assert (
        cli.json(*BATCH, "--jobs", "1", "--max-total-tokens", "10", "--requests-per-minute", "6000", code=3)[
            "unfinished"
        ]
        == 4
    )


def test_from_python_to_csv_where_formulas_stay_text(server):
    server.script(solver("=1+1"))
    with Memory() as memory:
        summary = Agent(memory=memory).run_batch(["@first", {"goal": "second", "status": "-2+3", "n": -2}], "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (summary.passed, first["goal"], first["answer"], second["input_status"], second["n"]) == (
        2,
        "'@first",
        "'=1+1",
        "'-2+3",
        "-2",
    )


def test_a_broken_file_runs_nothing(cli, server):
    Path("goals.csv").write_text("goal,expect\nDouble 1,2\nDouble 2, or 3,4\n")
    assert "goals.csv, line 3" in cli(*BATCH, code=2).stderr
    assert (server.count, Path("out.jsonl").exists()) == (0, False)


@pytest.mark.services
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_the_goals_of_a_dead_or_frozen_worker_are_taken_over_once(server, monkeypatch, fault):
    monkeypatch.setenv("AGENT_DATABASE_URL", services.new_database())
    write_goals(40)
    server.delay = 0.2

    def worker_is_busy():
        return any(request.headers["authorization"].endswith("worker-key") for request in server.requests)

    worker = subprocess.Popen(
        [COMMAND, "worker"], env=os.environ | {"OPENAI_API_KEY": "worker-key"}, stderr=subprocess.PIPE
    )
    try:
        worker.stderr.readline()
        with subprocess.Popen([COMMAND, *BATCH, "--no-memory"], stderr=subprocess.DEVNULL) as batch:
            wait_for(worker_is_busy)
            worker.send_signal(fault)
        assert batch.returncode == 0
        worker.send_signal(signal.SIGCONT)
        worker.terminate()
        worker.wait(60)
    finally:
        worker.kill()
    assert [row["answer"] for row in lines()] == [str(2 * n) for n in range(1, 41)]
    with Memory() as memory:
        journal = Agent(memory=memory)._runner.journal
        ends = [[event.type for event in journal.events(row["run_id"])].count("answered") for row in lines()]
    assert set(ends) == {1}


SHARED_TOOL = """
import os, time
from pathlib import Path
def double(number: int):
    with open("calls.log", "a") as log:
        print(os.getpid(), number, file=log)
    processes = {line.split()[0] for line in Path("calls.log").read_text().splitlines()}
    time.sleep(0.5 if len(processes) == 1 else 0)  # until the other has joined
    return 2 * number
"""
PROCEDURE = '''
def twice(number: int):
    """Double it.

    Examples:
        Double [1](number)
    """
    return double(number=number)
'''


def test_a_worker_on_sqlite_shares_the_rows_of_a_batch(cli, server):
    Path("tools.py").write_text(SHARED_TOOL)
    Path("twice.py").write_text(PROCEDURE)
    cli("teach", "twice.py", "--tools", "tools.py")
    write_goals(100)
    with subprocess.Popen([COMMAND, "worker"], stderr=subprocess.DEVNULL) as worker:
        try:
            cli(*BATCH, "--jobs", "1")
        finally:
            worker.terminate()
    log = [line.split() for line in Path("calls.log").read_text().splitlines()]
    assert ([row["answer"] for row in lines()], server.count) == ([str(2 * n) for n in range(1, 101)], 0)
    assert sorted(int(number) for _, number in log) == list(range(1, 101))
    assert len({process for process, _ in log}) == 2
