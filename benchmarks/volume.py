"""What a row costs when a program decides it, and no model is in the way.

python -m benchmarks.volume DATA [row webhook batch] [--rows 100000]
"""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from datetime import date, timedelta
from itertools import count, cycle
from pathlib import Path
from typing import Any

import httpx

from pengenuity import Agent, Memory

from .common import COMMAND, in_turns, print_table, ratio_row
from .runbooks import LABELS, invoices, load, tools_of, unlabelled
from .startup import seconds

PROGRAM = (Path(__file__).parent / "worlds/payables_program.txt").read_text()
ROWS_A_TURN = 100
SECRET = "only-for-this-benchmark-4711"
NOTING_FIRST_CALLS = """
import time
READ_ONLY = True
def look(key: str):
    with open("calls.log", "a") as log:
        print(time.time(), file=log)
"""
LOOKING = '''
def look_once(input):
    """Look it up."""
    return look(key=input["key"])
'''
Rows = Iterator[list[Any]]
Decide = Callable[[dict[str, str]], Any]


class Payables:
    def __init__(self, data: Path, most_rows: int) -> None:
        self.folder, self.most_rows = data.resolve() / "payables", most_rows
        self.books, self.runbook = load(self.folder / "books.py"), (self.folder / "runbook.md").read_text()
        # The 400 invoices again and again, each time under a new id.
        self.rows = ({**row, "invoice_id": f"I-{n}"} for n, row in zip(count(), cycle(invoices(self.folder))))

    def seconds_a_row(self, decide: Decide) -> float:
        rows = [next(self.rows) for _ in range(ROWS_A_TURN)]
        started = time.perf_counter()
        decided = [decide(unlabelled(row)) for row in rows]
        taken = time.perf_counter() - started
        assert decided == [{name: row[name] for name in LABELS} for row in rows]
        return taken / len(rows)

    @contextmanager
    def ours(self, store: Path) -> Iterator[Decide]:
        with Memory(store) as memory:
            agent = Agent(tools=tools_of(self.books), memory=memory)
            if not (store / "taught").exists():
                agent.add_procedure(PROGRAM, runbook=self.runbook)
                (store / "taught").touch()
            yield lambda row: agent.run(self.runbook, input=row).data

    @contextmanager
    def workflow(self, database: Path) -> Iterator[Decide]:
        """The same source as a DBOS workflow, each of whose tools is a step."""
        from dbos import DBOS

        DBOS(config={"name": "payables", "system_database_url": f"sqlite:///{database}", "log_level": "ERROR"})
        names = {tool.name: DBOS.step(name=tool.name)(getattr(self.books, tool.name)) for tool in tools_of(self.books)}
        names |= {"date": date, "timedelta": timedelta}
        exec(PROGRAM, names)
        workflow = DBOS.workflow()(names["check_invoice"])
        DBOS.launch()
        try:
            yield workflow
        finally:
            DBOS.destroy()

    def run_batch(self, folder: Path, rows: int) -> tuple[float, float]:
        """Seconds of the whole command, and peak megabytes."""
        with self.ours(folder / "store"), (folder / "rows.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, [name for name in next(self.rows) if name != "id"], extrasaction="ignore")
            table.writeheader()
            table.writerows(next(self.rows) for _ in range(rows))
        options = ["--runbook", self.folder / "runbook.md", "--tools", self.folder / "books.py", "--dir", "store"]
        command = [COMMAND, "batch", "rows.csv", "-o", "out.jsonl", "--expect", ",".join(LABELS), *options]
        started = time.perf_counter()
        batch = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(batch.pid, 0)
        assert status == 0
        return time.perf_counter() - started, used.ru_maxrss / 1000


def row(payables: Payables, folder: Path) -> Rows:
    with payables.ours(folder / "store") as ours, payables.workflow(folder / "dbos.sqlite") as workflow:
        own, peer = in_turns(9, lambda: payables.seconds_a_row(ours), lambda: payables.seconds_a_row(workflow))
    yield ratio_row("A row, to the same calls as steps of a DBOS workflow", own, peer, 0.33)


def batch(payables: Payables, folder: Path) -> Rows:
    most, few, many = payables.most_rows, folder / "few", folder / "many"
    (short, small), (long, large) = payables.run_batch(few, most // 10), payables.run_batch(many, most)
    yield [f"Time of {most:,} rows, to a tenth", f"{long:.0f} s / {short:.0f} s = {long / short:.1f}", "at most 11"]
    yield ["Peak memory of the same", f"{large:.0f} MB / {small:.0f} MB = {large / small:.2f}", "at most 1.2"]
    size = sum(file.stat().st_size for file in (many / "store").rglob("*"))
    yield ["Disk for each of those rows", f"{size / most / 1000:.1f} KB", ""]
    with payables.ours(many / "store") as full, payables.ours(folder / "empty") as empty:
        last, first = in_turns(5, lambda: payables.seconds_a_row(full), lambda: payables.seconds_a_row(empty))
    yield ratio_row("A further row in that store, to one in a new store", last, first, 1.2)
    listing = [COMMAND, "runs", "--dir"]
    listed = in_turns(5, lambda: seconds([*listing, many / "store"]), lambda: seconds([*listing, folder / "none"]))
    yield ratio_row("`runs` on that store, to an empty one", *listed, 2)


def webhook(payables: Payables, folder: Path) -> Rows:
    """Both begin at rest, and end when the tool notes the time."""
    (folder / "agent_data").mkdir()
    (folder / "agent_data/config.yaml").write_text("triggers: {hook: {webhook: HOOK_SECRET, goal: Look it up.}}")
    (folder / "tools.py").write_text(NOTING_FIRST_CALLS)
    log, tools = folder / "calls.log", load(folder / "tools.py")
    tools.READ_ONLY = ["look"]

    def until_first_call(start: Callable[[], object]) -> float:
        time.sleep(0.1)
        log.write_text("")
        started = time.time()
        start()
        time.sleep(0.1)
        while not (called := log.read_text()):
            time.sleep(0.1)
        return float(called) - started

    with Memory(folder / "agent_data") as memory, _serving(folder) as client:
        agent = Agent(tools=tools_of(tools), memory=memory)
        agent.add_procedure(LOOKING, runbook="Look it up.")
        hooked, direct = in_turns(
            51,
            lambda: until_first_call(lambda: client.post("hooks/hook", json={"key": "a"}).raise_for_status()),
            lambda: until_first_call(lambda: agent.run("Look it up.", input={"key": "a"})),
        )
    yield ratio_row("From a webhook to its first call, to `agent.run` of the same", hooked, direct, 3)


@contextmanager
def _serving(folder: Path) -> Iterator[httpx.Client]:
    command, env = [COMMAND, "serve", "--port", "0", "--tools", "tools.py"], os.environ | {"HOOK_SECRET": SECRET}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = "http" + server.stdout.readline().partition("http")[2].partition("#")[0]
            with httpx.Client(base_url=address, headers={"Authorization": f"Bearer {SECRET}"}, timeout=60) as client:
                yield client
        finally:
            server.terminate()


def main() -> None:
    parts = {part.__name__: part for part in (row, webhook, batch)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    payables = Payables(options.data, options.rows)

    def measured(part: str) -> Rows:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            yield from parts[part](payables, Path(folder))

    print_table(["Measure", "Result", "Target"], (each for part in options.parts for each in measured(part)))


if __name__ == "__main__":
    main()
