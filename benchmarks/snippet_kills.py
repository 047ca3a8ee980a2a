"""`kill -9` at random moments inside the model's code, resumed code too. `benchmarks.durability` runs it."""

import itertools
import os
import random
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any

from pengenuity import Agent, AgentTool, Memory
from pengenuity.memory.internals import store_of
from pengenuity.runs.journal import Journal
from tests.support.chat_server import ChatServer, Request, call

from .kills import PROCESSES, Rows, note, noted, opened

PARCELS = 20
SNIPPET = """
for page in range(4):
    for parcel in list_parcels(order={order}, page=page):
        if weigh(parcel=parcel) > 0 and parcel not in {cut_off}:
            post(parcel=parcel)
"""


def coder(request: Request) -> Any:
    """After a call with an unknown outcome it runs the same code again, without that call."""
    if request.schema or not request.tools:
        return {name: [] for name in request.schema["required"]} if request.schema else "NONE"
    if request.results and "It stopped" not in request.results[-1]:
        return "Posted."
    order = re.search(r"order (\d+)$", request["messages"][1]["content"])[1]
    cut_off = re.findall(r'post\(parcel="([^"]+)"\): This call of post was cut off', "\n".join(request.results))
    return call("run_code", source=SNIPPET.format(order=order, cut_off=cut_off), max_changes=PARCELS)


def agent_in(folder: Path, memory: Memory, in_code: Any = None) -> Agent:
    def list_parcels(order: int, page: int) -> list[str]:
        return [f"{order}/{number}" for number in range(PARCELS)[page::4]]

    def weigh(parcel: str) -> int:
        if in_code:
            in_code.set()
        return 1

    def post(parcel: str) -> str:
        note(folder / "posted.log", parcel)
        time.sleep(0.005)
        return "posted"

    reads = [AgentTool(read.__name__, read, "", read_only=True) for read in (list_parcels, weigh)]
    return Agent(tools=[*reads, post], memory=memory)


def work(folder: Path, env: dict[str, str], in_code: Any) -> None:
    """Goes on with the run that the last victim left, and then begins new ones."""
    os.environ.update(env)
    memory = opened(folder)
    agent, runs = agent_in(folder, memory, in_code), Journal(store_of(memory)).summaries(limit=None)
    for run in (run for run in runs if run.status != "completed"):
        agent.resume(run.run_id)
    for order in itertools.count(len(runs)):
        agent.run(f"Post the parcels of order {order}")


def snippet_kills(folder: Path, count: int) -> Rows:
    chance, hits = random.Random(1), 0
    with ChatServer(coder, record=False) as server:
        os.environ.update(server.env)
        with opened(folder) as memory:
            while hits < count:
                in_code = PROCESSES.Event()
                victim = PROCESSES.Process(target=work, args=(folder, server.env, in_code))
                victim.start()
                assert in_code.wait(120), "no code ran"
                time.sleep(chance.uniform(0, 0.4))
                assert victim.is_alive(), "it failed by itself"
                victim.kill()
                victim.join()
                hits += Journal(store_of(memory)).load("last").code is not None
            yield from _changes(folder, memory, count)


def _changes(folder: Path, memory: Memory, count: int) -> Rows:
    """A kill between a call's stored intent and its effect leaves it undone. The run must report that call."""
    agent, journal = agent_in(folder, memory), Journal(store_of(memory))
    results = [agent.resume(run.run_id) for run in journal.summaries(limit=None)]
    steps = [step for result in results for step in journal.load(result.run_id).steps]
    reported = {step.args["parcel"] for step in steps if step.outcome == "unknown"}
    wanted = {f"{order}/{number}" for order in range(len(results)) for number in range(PARCELS)}
    posted = Counter(noted(folder / "posted.log"))
    twice, undone = sum(times > 1 for times in posted.values()), wanted - posted.keys()
    is_done = all(result.status == "completed" for result in results)
    yield [f"Changes that ran twice in {count} kills inside snippets", f"{twice} of {len(wanted):,}", not twice]
    lost = undone - reported
    found = f"{len(lost)}; {len(reported)} had an unknown outcome, of which {len(undone & reported)} had not run"
    yield ["Their changes that were lost unreported", found, is_done and not lost]
