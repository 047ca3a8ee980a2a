"""`kill -9` at random moments of every kind of work, and what is left afterwards. `benchmarks.durability` runs it."""

import itertools
import multiprocessing
import os
import random
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from pengenuity import Agent, Memory
from pengenuity.jobs.upkeep import upkeep_pass
from pengenuity.memory.internals import store_of
from pengenuity.runs.journal import Journal
from tests.support.chat_server import ChatServer
from tests.support.embeddings import WordEmbeddings
from tests.support.scripts import doubler
from tests.test_compatibility import FORMAT_1, is_whole, lines

Rows = Iterator[list[Any]]
PROCESSES = multiprocessing.get_context("forkserver")  # so that each victim does not spend its life importing
_PRELOADED = "api jobs.upkeep agent.model_policy models.clients.compatible upgrades.formats memory.recall.ranking"
PROCESSES.set_forkserver_preload([__name__, "chromadb", *(f"pengenuity.{name}" for name in _PRELOADED.split())])

JOBS = "remember run program writing migration import run program writing migration upkeep reindex remember_many"
THRICE = '''
def post_thrice(number: int):
    """Post three parcels.

    Examples:
        Post the parcels of order [1](number)
    """
    return [post(parcel=f"{number}/{part}") for part in range(3)]
'''
VERSION = '''
def job_{turn}():
    """One of many.

    Examples:
        Do job{turn} now
    """
    return "version {version}"
'''


def opened(folder: Path, **options: Any) -> Memory:
    return Memory(folder / "data", embeddings=WordEmbeddings(), **options)


def note(log: Path, *entries: object) -> None:
    with log.open("a") as file:
        file.write("".join(f"{entry}\n" for entry in entries))


def noted(log: Path) -> list[str]:
    return log.read_text().split() if log.exists() else []


def agent_in(folder: Path, memory: Memory) -> Agent:
    def double(number: int) -> int:
        note(folder / "calls.log", number)
        time.sleep(0.02)
        return 2 * number

    def post(parcel: str) -> str:
        note(folder / "calls.log", parcel)
        time.sleep(0.005)
        return "posted"

    return Agent(tools=[double, post], memory=memory)


def work(folder: Path, job: str, round: int, env: dict[str, str], ready: Any) -> None:
    """Does one job again and again until it is killed, and notes each thing once it is acknowledged."""
    os.environ.update(env)
    memory = opened(folder)
    agent = agent_in(folder, memory)
    for turn in itertools.count(round * 1000):
        texts = [f"token{turn}x{n}" for n in range(1 if job == "remember" else 10)]
        if turn % 1000 == (job in ("run", "program", "writing")):  # the first of these loads its libraries
            ready.set()
        if job in ("remember", "remember_many"):
            memory.remember_many({"text": text} for text in texts)
            note(folder / "acknowledged.log", *texts)
            store_of(memory).vectors.flush()
        elif job == "import":
            (folder / "in.txt").write_text("\n".join(texts))
            memory.import_(folder / "in.txt")
            note(folder / "acknowledged.log", *texts)
        elif job in ("run", "program"):
            agent.run(f"Double {turn}" if job == "run" else f"Post the parcels of order {turn}")
        elif job == "writing":
            for version in (1, 2):
                agent.add_procedure(VERSION.format(turn=turn, version=version))
                note(folder / "written.log", f"{turn}:{version}")
        elif job == "migration":
            old = Path(shutil.copytree(FORMAT_1, folder / f"copy-{turn}")).rename(folder / f"old-{turn}")
            Memory(old, embeddings=WordEmbeddings()).close()
            shutil.rmtree(old.rename(folder / f"done-{turn}"))
        elif job == "upkeep":
            memory.remember_many([{"text": f"repeated note {turn}"}] * 5)
            memory.dedupe(), memory.cleanup(), upkeep_pass(store_of(memory))
        else:
            opened(folder, reindex=True).close()


def kills(folder: Path, count: int) -> Rows:
    chance = random.Random(1)
    with ChatServer(doubler, record=False) as server:
        os.environ.update(server.env)
        with opened(folder) as memory:
            agent_in(folder, memory).add_procedure(THRICE)
        for round, job in zip(range(count), itertools.cycle(JOBS.split()), strict=False):
            ready = PROCESSES.Event()
            victim = PROCESSES.Process(target=work, args=(folder, job, round, server.env, ready))
            victim.start()
            assert ready.wait(120), f"{job} did not start"
            time.sleep(chance.uniform(0, 0.25))
            assert victim.is_alive(), f"{job} failed by itself"
            victim.kill()
            victim.join()
        with opened(folder) as memory:
            yield _calls(folder, memory)
            yield _procedures(folder, memory)
            yield _memories(folder, memory, count)
    yield _migrations(folder)


def _memories(folder: Path, memory: Memory, count: int) -> list[Any]:
    """Chroma itself must hold a vector for every active memory, too."""
    texts, vectors = noted(folder / "acknowledged.log"), store_of(memory).vectors
    lost = sum([hit.text for hit in memory.semantic.recall(text, 1, all_words=True)] != [text] for text in texts)
    vectors.flush()
    is_whole = vectors._counts_agree() and not memory.stats().vector_index.pending
    return [f"Acknowledged memories lost in {count:,} kills", f"{lost} of {len(texts):,}", not lost and is_whole]


def _calls(folder: Path, memory: Memory) -> list[Any]:
    agent, runs = agent_in(folder, memory), Journal(store_of(memory)).summaries(limit=None)
    resumed = [agent.resume(run.run_id) for run in runs if run.status != "completed"]
    unknown = sum(any("unknown outcome" in warning for warning in result.warnings) for result in resumed)
    calls = Counter(noted(folder / "calls.log"))
    twice = sum(times > 1 for times in calls.values())
    found = f"{twice} of {len(calls):,}; {len(resumed)} runs were resumed, {unknown} with an unknown outcome"
    return ["Side effects that ran twice", found, not twice and all(run.status == "completed" for run in resumed)]


def _procedures(folder: Path, memory: Memory) -> list[Any]:
    """Each must be routed to, and run as the version that was acknowledged or the one that was being written."""
    agent, latest = agent_in(folder, memory), dict(entry.split(":") for entry in noted(folder / "written.log"))
    results = {turn: agent.run(f"Do job{turn} now") for turn in latest}
    lost = sum(not run.replayed or run.answer < f"version {latest[turn]}" for turn, run in results.items())
    return ["Acknowledged procedures lost", f"{lost} of {len(latest):,}", not lost]


def _migrations(folder: Path) -> list[Any]:
    stores, expected, unfinished, spoilt = list(folder.glob("old-*")), lines(FORMAT_1 / "export.jsonl"), 0, 0
    for store in stores:
        with closing(sqlite3.connect(store / "memory.db")) as database:
            unfinished += database.execute("SELECT value FROM properties WHERE name = 'format'").fetchone() == ("1",)
        with Memory(store, embeddings=WordEmbeddings()) as memory:
            memory.export(store / "now.jsonl")
        spoilt += not is_whole(lines(store / "now.jsonl"), expected)
    found = f"{spoilt} of {len(stores)}; {unfinished} were cut off before their migration was committed"
    return ["Format 1 stores that did not open whole", found, not spoilt]
