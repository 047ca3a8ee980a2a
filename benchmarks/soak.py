"""Inputs by webhook and folder, a tenth of them sent twice, while the server and the workers are killed.

python -m benchmarks.soak [sqlite postgres] [--inputs 5000] [--kills 100]

Each input's program makes two changes. `postgres` restarts the database of: eval "$(scripts/services.sh start)"
"""

import argparse
import json
import multiprocessing
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx

from pengenuity import Memory
from pengenuity.jobs.queue.queue import count_queued
from pengenuity.main import main as command_line
from pengenuity.memory.internals import store_of
from pengenuity.runs.journal import Journal
from tests.support.chat_server import ChatServer
from tests.support.http import Server
from tests.support.services import new_database

from .common import COMMAND, print_table

SERVICES = Path(__file__).resolve().parent.parent / "scripts/services.sh"
SECRET = "soak-secret-5f1c0a7be2d94c38"
WITH_TOOLS = ["--tools", "tools.py", "--no-builtin-tools"]
TOOLS = """
import time

def post(parcel: str):
    with open("posted.log", "a") as log:
        print(parcel, file=log)
    time.sleep(0.01)
    return "posted"
"""
PROGRAM = """
def ship(input):
    return [post(parcel=f"{input['order']}/{part}") for part in (1, 2)]
"""
PROCESSES = multiprocessing.get_context("forkserver")  # so that each victim does not spend its life importing
_PRELOADED = "cli.app web.server agent.model_policy models.clients.compatible"
PROCESSES.set_forkserver_preload(
    ["benchmarks.soak", "apprise", "openai", *(f"pengenuity.{name}" for name in _PRELOADED.split())]
)
MOST_TRIES, PATIENCE_SECONDS = 400, 300
Rows = Iterator[list[Any]]


def run_command(folder: Path, env: dict[str, str], words: list[str]) -> None:
    os.setsid()
    os.chdir(folder)
    os.environ.update(env)
    with Path("processes.log").open("a") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    sys.argv[1:] = words
    command_line()


class Fleet:
    """One server and some workers, each in a process group of its own."""

    def __init__(self, folder: Path, env: dict[str, str], workers: int) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.commands = [["serve", "--port", str(self.port), *WITH_TOOLS], *[["worker", *WITH_TOOLS]] * workers]
        self._folder, self._env = folder, env
        self._processes = [self._start(words) for words in self.commands]

    def kill(self, number: int) -> None:
        self._end(self._processes[number])
        self._processes[number] = self._start(self.commands[number])

    def revive(self) -> None:
        """As a service manager would, for one that began while the database was away."""
        for number, process in enumerate(self._processes):
            if not process.is_alive():
                self._processes[number] = self._start(self.commands[number])

    def close(self) -> None:
        for process in self._processes:
            self._end(process)

    def _start(self, words: list[str]) -> Any:
        process = PROCESSES.Process(target=run_command, args=(self._folder, self._env, words))
        process.start()
        return process

    def _end(self, process: Any) -> None:
        if process.is_alive():
            process.kill()
            with suppress(ProcessLookupError):  # its sandboxes
                os.killpg(process.pid, signal.SIGKILL)
        process.join()


class Sender:
    """Even orders go by webhook, which is tried until it is accepted. Odd ones are files."""

    def __init__(self, port: int) -> None:
        self.run_ids: dict[int, set[str]] = defaultdict(set)
        self._client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)

    def send(self, orders: list[int]) -> None:
        for order in orders:
            if order % 2:
                Path(f"inbox/{order}.json").write_text(json.dumps({"order": order}))
            else:
                self.run_ids[order].add(self._post(order))

    def _post(self, order: int) -> str:
        headers = {"Authorization": f"Bearer {SECRET}", "Idempotency-Key": f"order-{order}"}
        for _ in range(MOST_TRIES):
            with suppress(httpx.TransportError):
                reply = self._client.post("/hooks/hook", json={"order": order}, headers=headers)
                if reply.status_code == 202:
                    return str(reply.json()["run_id"])
                assert reply.status_code in (429, 503), reply.text
            time.sleep(0.25)
        raise TimeoutError(f"Order {order} was never accepted.")


def prepare(receiver: str) -> None:
    for name in ("inbox", "ship", "agent_data"):
        Path(name).mkdir()
    Path("tools.py").write_text(TOOLS)
    Path("ship/SKILL.md").write_text("Post both parcels of the order.")
    Path("ship/procedure.py").write_text(PROGRAM)
    triggers = {
        "hook": {"webhook": "SOAK_SECRET", "runbook": "ship"},
        "inbox": {"folder": "inbox", "runbook": "ship", "settle_seconds": 1},
    }
    notify = [receiver.replace("http://", "json://")]
    Path("agent_data/config.yaml").write_text(json.dumps({"triggers": triggers, "notify": notify}))
    subprocess.run([COMMAND, "teach", "ship", *WITH_TOOLS], check=True, capture_output=True)


def rounds_of(inputs: int, kills: int, chance: random.Random) -> list[list[int]]:
    """The orders that are sent around each kill. A second copy comes in the same round or a later one."""
    rounds = [list(range(inputs * n // kills, inputs * (n + 1) // kills)) for n in range(kills)]
    for order in chance.sample(range(inputs), inputs // 10):
        rounds[chance.randrange(order * kills // inputs, kills)].append(order)
    return rounds


def soak(database: str, inputs: int, kills: int) -> Rows:
    chance, is_postgres = random.Random(1), database == "postgres"
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        ChatServer("A parcel may not have gone.", record=False) as model,
        Server(lambda asked: {}) as receiver,
    ):
        env = model.env | {"AGENT_EMBEDDINGS": "none", "AGENT_SEARCH": "none", "SOAK_SECRET": SECRET}
        env |= {"AGENT_DATABASE_URL": new_database() if is_postgres else ""}
        with patch.dict(os.environ, env):
            prepare(receiver.url)
            with closing(Fleet(Path(folder), env, 3 if is_postgres else 1)) as fleet, ThreadPoolExecutor(1) as pool:
                sender = Sender(fleet.port)
                for number, orders in enumerate(rounds_of(inputs, kills, chance)):
                    sending, before = pool.submit(sender.send, orders), len(posted())
                    busy = before + chance.randint(1, len(orders))
                    wait_until(lambda busy=busy: len(posted()) >= busy, 20, fleet)  # so that it strikes amid work
                    if is_postgres and number == kills // 2:
                        subprocess.run([SERVICES, "restart-postgres"], check=True, capture_output=True)
                    fleet.kill(chance.randrange(len(fleet.commands)))
                    wait_until(sending.done, PATIENCE_SECONDS, fleet)
                    sending.result()
                with Memory() as memory:
                    yield from ([database, *row] for row in examine(memory, inputs, sender, receiver, fleet))
            log = Path("processes.log").read_text()
            if faults := log.count("Traceback"):
                print(log, file=sys.stderr)
            yield [database, f"Tracebacks in the logs, after {kills} kills", faults, not faults]


def examine(memory: Memory, inputs: int, sender: Sender, receiver: Server, fleet: Fleet) -> Rows:
    store = store_of(memory)
    journal = Journal(store)
    wait_until(lambda: journal.count() >= inputs and not count_queued(store.database), PATIENCE_SECONDS, fleet)
    time.sleep(15)  # a second run of an input would begin within this
    runs = [journal.load(summary.run_id) for summary in journal.summaries(limit=None)]
    by_order = defaultdict(list)
    for run in runs:
        by_order[run.input.get("order")].append(run)
    single = sum(len(by_order[order]) == 1 and by_order[order][0].status == "completed" for order in range(inputs))
    yield ["Inputs with exactly one run, which ended", f"{single:,} of {inputs:,}", single == inputs == len(runs)]
    wrong = sum(ids != {run.id for run in by_order[order]} for order, ids in sender.run_ids.items())
    yield ["Webhooks answered with another run's id", f"{wrong} of {len(sender.run_ids):,}", not wrong]
    made = Counter(posted())
    twice = sum(times > 1 for times in made.values())
    yield ["Changes made twice", f"{twice} of {len(made):,}", not twice]
    unknown = {run.id for run in runs if any(step.outcome == "unknown" for step in run.steps)}
    short = {run.id for run in runs if not all(f"{run.input.get('order')}/{part}" in made for part in (1, 2))}
    yield ["Runs that lack a change, with no unknown outcome", len(short - unknown), short <= unknown]

    def notices() -> list[int]:
        return [sum(id.encode() in asked.body for asked in receiver.asked) for id in unknown]

    wait_until(lambda: all(notices()), 60, fleet)
    counts = notices()
    found = f"{sum(map(bool, counts))} of {len(unknown)}; {sum(count > 1 for count in counts)} more than once"
    yield ["Runs with an unknown outcome that were announced", found, all(counts)]


def posted() -> list[str]:
    log = Path("posted.log")
    return log.read_text().split() if log.exists() else []


def wait_until(holds: Any, seconds: float, fleet: Fleet) -> None:
    """What never comes shows in the results."""
    give_up = time.monotonic() + seconds
    while not holds() and time.monotonic() < give_up:
        fleet.revive()
        time.sleep(0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", default=["sqlite"], help="sqlite, postgres")
    parser.add_argument("--inputs", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=100)
    options = parser.parse_args()
    if not set(options.databases) <= {"sqlite", "postgres"} or not 0 < options.kills <= options.inputs:
        parser.error("The databases are sqlite and postgres, and there is an input or more for each kill.")
    rows = [row for database in options.databases for row in soak(database, options.inputs, options.kills)]
    print_table(["Database", "Measure", "Result", "Met"], rows)
    sys.exit(not all(row[-1] for row in rows))


if __name__ == "__main__":
    main()
