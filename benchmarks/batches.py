"""Batches against a scripted model that takes 200 ms a call.

python -m benchmarks.batches [jobs size replays workers faults load]

But for `replays` and `workers`, no goal is replayed.
Each of the others makes two requests, for its tool call and for its answer. Facts are drawn in bulk.

`workers`, `faults` and `load` need the test services: eval "$(scripts/services.sh start)"
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import mean, median_low
from typing import Any
from unittest.mock import patch

import psycopg

from pengenuity import Memory
from pengenuity.agent.runner import run_options
from pengenuity.jobs.service import Service
from pengenuity.memory.internals import settings_of
from pengenuity.storage.database import _lock_number
from pengenuity.tools.sources import ToolSources
from tests.support.chat_server import ChatServer
from tests.support.cli import wait_for
from tests.support.scripts import doubler
from tests.support.services import new_database

from .common import COMMAND, print_table, read_jsonl

TOOLS = """
def double(number: int):
    with open("calls.log", "a") as log:
        print(number, file=log)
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
IN_USE = """
SELECT count(*) - 1, (SELECT count(*) FROM pg_locks WHERE granted AND (classid::bigint << 32 | objid::bigint) = %s)
FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'
"""
SERVICES = Path(__file__).parent.parent / "scripts/services.sh"
Rows = Iterator[list[Any]]


def start(folder: Path, goals: int, jobs: int, env: dict[str, str]) -> subprocess.Popen[bytes]:
    (folder / "tools.py").write_text(TOOLS)
    (folder / "goals.txt").write_text("".join(f"Double {n}\n" for n in range(goals)))
    command = [COMMAND, "batch", "goals.txt", "-o", "out.jsonl", "--tools", "tools.py", "--jobs", str(jobs)]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def teach(folder: Path, env: dict[str, str]) -> None:
    (folder / "tools.py").write_text(TOOLS)
    (folder / "twice.py").write_text(PROCEDURE)
    command = [COMMAND, "teach", "twice.py", "--tools", "tools.py"]
    subprocess.run(command, cwd=folder, env=os.environ | env, check=True, capture_output=True)


@contextmanager
def running_workers(folder: Path, count: int, env: dict[str, str], *flags: str) -> Iterator[list[subprocess.Popen]]:
    command = [COMMAND, "worker", *flags]
    started = [
        subprocess.Popen(command, cwd=folder, env=os.environ | env, stderr=subprocess.PIPE) for _ in range(count)
    ]
    try:
        for worker in started:
            worker.stderr.readline()
        yield started
    finally:
        for worker in started:
            worker.kill()


@cache
def measure(server: ChatServer, goals: int, jobs: int) -> tuple[float, float]:
    """Seconds of the whole command, and peak megabytes of its largest process. Of a short one, the median of five."""
    return median_low(measure_once(server, goals, jobs) for _ in range(5 if goals / jobs < 50 else 1))


def measure_once(server: ChatServer, goals: int, jobs: int, *, taught: bool = False) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        if taught:
            teach(Path(folder), {})
        started = time.perf_counter()
        _, status, used = os.wait4(start(Path(folder), goals, jobs, server.env).pid, 0)
        seconds = time.perf_counter() - started
        answers = [(row["answer"], row["replayed"]) for row in read_jsonl(Path(folder, "out.jsonl"))]
        assert status == 0 and answers == [(str(2 * n), taught) for n in range(goals)]
    return seconds, used.ru_maxrss / 1000


def jobs(server: ChatServer) -> Rows:
    (one, _), (many, _) = measure(server, 200, 1), measure(server, 200, 16)
    yield ["200 goals, `--jobs 1` against `--jobs 16`", f"{one:.0f} s / {many:.1f} s = {one / many:.1f}", "at least 13"]
    longer, _ = measure(server, 2000, 16)
    pace = f"{200 / one:.2f} / {2000 / longer:.1f} goals a second = {10 * one / longer:.1f}"
    yield ["The same, against 2,000 goals with `--jobs 16`, where starting up counts for less", pace, ""]


def size(server: ChatServer) -> Rows:
    (few, small), (many, large) = measure(server, 200, 16), measure(server, 2000, 16)
    yield ["Time of 2,000 goals against 200", f"{many:.0f} s / {few:.1f} s = {many / few:.1f}", "at most 12"]
    yield ["Peak memory of the same", f"{large:.0f} MB / {small:.0f} MB = {large / small:.2f}", "at most 1.5"]


def replays(server: ChatServer) -> Rows:
    seconds, _ = measure_once(server, 2000, 16, taught=True)
    yield ["2,000 replays, each with a side effect", f"{seconds:.1f} s, {2000 / seconds:.0f} goals a second", ""]


def workers(server: ChatServer) -> Rows:
    one, four = (_seconds_on_workers(server, count) for count in (1, 4))
    found = f"{one:.1f} s / {four:.1f} s = {one / four:.1f}"
    yield ["200 runs whose tool waits 200 ms, one worker against four, each with `--jobs 1`", found, "at least 3.5"]


def _seconds_on_workers(server: ChatServer, count: int) -> float:
    env = server.env | {"AGENT_DATABASE_URL": new_database()}
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, env):
        folder = Path(name)
        teach(folder, env)
        (folder / "tools.py").write_text("import time" + TOOLS.replace("    return", "    time.sleep(0.2)\n    return"))
        sources = ToolSources(files=[folder / "tools.py"])
        with (
            running_workers(folder, count, env, "--jobs", "1", "--tools", "tools.py"),
            Memory(folder / "agent_data") as memory,
            sources.open(memory) as tools,
        ):
            service = Service(memory, tools, run_options(settings_of(memory), sources=sources))  # only to queue
            journal, started = service.runner(memory).journal, time.perf_counter()
            for number in range(200):
                service.start(memory, journal.draft(f"Double {number}", service.options))
            wait_for(lambda: not service.queue.count(), 600)
            seconds = time.perf_counter() - started
            assert [run.replayed for run in journal.summaries(limit=None, status="completed")] == [True] * 200
    return seconds


def faults(server: ChatServer) -> Rows:
    env, goals = server.env | {"AGENT_DATABASE_URL": new_database()}, 300
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), Path(name, "calls.log")
        log.touch()
        with running_workers(folder, 3, env) as started:
            batch = start(folder, goals, 4, env)
            wait_for(lambda: len(log.read_text().split()) > goals // 4)
            started[0].kill()
            wait_for(lambda: len(log.read_text().split()) > goals // 2)
            subprocess.run(
                [SERVICES, "restart-postgres"], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            batch.wait(600)
        rows, calls = list(read_jsonl(folder / "out.jsonl")), Counter(log.read_text().split())
    in_order = [row["goal"] for row in rows] == [f"Double {n}" for n in range(goals)]
    completed, doubled = sum(row["status"] == "completed" for row in rows), sum(n > 1 for n in calls.values())
    found = f"{len(rows)} lines{' in order' if in_order else ''}, {completed} completed, {doubled} calls doubled"
    yield ["300 goals on three workers, one killed, PostgreSQL restarted", found, "300, none lost or doubled"]


def load(server: ChatServer) -> Rows:
    """What one process asks of PostgreSQL, looked at every 10 ms."""
    url, goals, seen = new_database(), 150, []
    with tempfile.TemporaryDirectory() as folder, psycopg.connect(url, autocommit=True) as connection:
        batch = start(Path(folder), goals, 4, server.env | {"AGENT_DATABASE_URL": url})
        wait_for(Path(folder, "calls.log").exists)
        started = time.perf_counter()
        while batch.poll() is None:
            seen.append(connection.execute(IN_USE, [_lock_number("default")]).fetchone())
            time.sleep(0.01)
        seconds = time.perf_counter() - started
    assert batch.returncode == 0
    connections, locked = zip(*seen, strict=True)
    yield ["Connections of one process with `--jobs 4`, at most", max(connections), ""]
    yield [
        "A goal's time with its namespace's write lock",
        f"{1000 * mean(locked) * seconds / goals:.0f} ms",
        "",
    ]


def main() -> None:
    parts = {
        "jobs": jobs,
        "size": size,
        "replays": replays,
        "workers": workers,
        "faults": faults,
        "load": load,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    with ChatServer(doubler, delay=0.2, record=False) as server:
        print_table(
            ["Measure", "Result", "Target"], (row for part in parser.parse_args().parts for row in parts[part](server))
        )


if __name__ == "__main__":
    main()
