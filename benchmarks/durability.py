"""Nothing lost: `kill -9` at random moments, and four processes that write beside the daemon and the web app.

python -m benchmarks.durability [--kills 200] [--batch 1200]

A scripted model and an instant embedder serve, so that the time goes to the store. It fails if anything is lost.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from pengenuity import Agent, Memory
from pengenuity.jobs.upkeep import upkeep_pass
from pengenuity.memory.handle import store_of
from tests.support.chat_server import ChatServer
from tests.support.embeddings import WordEmbeddings
from tests.support.http import Server
from tests.support.scripts import doubler

from .common import COMMAND, print_table

Rows = Iterator[list[Any]]
_PROCESSES = multiprocessing.get_context("forkserver")  # so that each victim does not spend its life importing
_PROCESSES.set_forkserver_preload(
    [
        "pengenuity.api",
        "pengenuity.jobs.upkeep",
        "chromadb",
        "pengenuity.agent.loop",
        "pengenuity.models.loading",
        "pengenuity.models.completions",
    ]
)


def opened(folder: Path, **options: Any) -> Memory:
    return Memory(folder / "data", embeddings=WordEmbeddings(), **options)


def note(log: Path, *lines: object) -> None:
    with log.open("a") as file:
        file.write("".join(f"{line}\n" for line in lines))


def agent_in(folder: Path, memory: Memory) -> Agent:
    def double(number: int) -> int:
        note(folder / "calls.log", number)
        time.sleep(0.02)
        return 2 * number

    return Agent(tools=[double], memory=memory)


def work(folder: Path, job: str, round: int, env: dict[str, str], ready: Any) -> None:
    """Does one job again and again until it is killed, and notes each memory once it is acknowledged."""
    os.environ.update(env)
    memory = opened(folder)
    for turn in itertools.count(round * 1000):
        texts = [f"token{turn}x{n}" for n in range(1 if job == "remember" else 40)]
        if turn % 1000 == (job == "run"):  # a first run loads its libraries
            ready.set()
        if job in ("remember", "remember_many"):
            memory.remember_many({"text": text} for text in texts)
            note(folder / "acknowledged.log", *texts)
            store_of(memory).vectors.flush()
        elif job == "import":
            (folder / "in.txt").write_text("\n".join(texts))
            memory.import_(folder / "in.txt")
            note(folder / "acknowledged.log", *texts)
        elif job == "run":
            agent_in(folder, memory).run(f"Double {turn}")
        elif job == "upkeep":
            memory.remember_many([{"text": f"repeated note {turn}"}] * 5)
            memory.dedupe(), memory.cleanup(), upkeep_pass(store_of(memory))
        else:
            opened(folder, reindex=True).close()


def in_chroma(memory: Memory) -> bool:
    """Whether Chroma itself holds a vector for every active memory."""
    store = store_of(memory)
    store.vectors.flush()
    return store.vectors._counts_agree() and not memory.stats().vector_index.pending


def kills(folder: Path, count: int) -> Rows:
    chance, jobs = (
        random.Random(1),
        itertools.cycle(["remember", "run", "import", "upkeep", "reindex", "remember_many", "run"]),
    )
    for log in ("acknowledged.log", "calls.log"):
        (folder / log).touch()
    with ChatServer(doubler, record=False) as server:
        os.environ.update(server.env)
        for round, job in zip(range(count), jobs, strict=False):
            ready = _PROCESSES.Event()
            victim = _PROCESSES.Process(target=work, args=(folder, job, round, server.env, ready))
            victim.start()
            assert ready.wait(120), f"{job} did not start"
            time.sleep(chance.uniform(0, 0.4))
            assert victim.is_alive(), f"{job} failed by itself"
            victim.kill()
            victim.join()
        with opened(folder) as memory:
            agent, acknowledged = agent_in(folder, memory), (folder / "acknowledged.log").read_text().split()
            cut = [run.run_id for run in agent._runner.journal.summaries(limit=None) if run.status != "completed"]
            resumed = [agent.resume(run_id) for run_id in cut]
            lost = sum(
                [hit.text for hit in memory.semantic.recall(text, 1, all_words=True)] != [text] for text in acknowledged
            )
            whole = in_chroma(memory)
    twice = sum(times > 1 for times in Counter((folder / "calls.log").read_text().split()).values())
    unknown = sum(any("unknown outcome" in warning for warning in result.warnings) for result in resumed)
    yield [f"Acknowledged memories lost in {count} kills", f"{lost} of {len(acknowledged):,}", not lost and whole]
    yield [
        "Calls that ran twice",
        f"{twice}; {len(cut)} runs were resumed, {unknown} with an unknown outcome",
        not twice,
    ]


def write_batches(folder: Path, writer: int, size: int, env: dict[str, str]) -> None:
    os.environ.update(env)
    with Memory(folder / "data") as memory:
        for batch in range(2):
            memory.remember_many(
                {"text": f"writer{writer} batch{batch} item{n} mark{n * 7 % 101}"} for n in range(size)
            )


def crowd(folder: Path, size: int) -> Rows:
    def embed(asked: Any) -> Any:
        vectors = ([random.Random(f"{text}{n}").gauss() for n in range(16)] for text in asked.json["input"])
        return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}

    with Server(embed) as embedder:
        env = {
            "AGENT_DIRECTORY": str(folder / "data"),
            "AGENT_EMBEDDINGS": "voyage",
            "VOYAGE_API_KEY": "none",
            "VOYAGE_BASE_URL": embedder.url,
        }
        os.environ.update(env)
        (folder / "data").mkdir()
        (folder / "data/config.yaml").write_text(json.dumps({"daemon": {"interval_minutes": 0.01}}))
        daemon = subprocess.Popen([COMMAND, "daemon", "run"], stderr=subprocess.DEVNULL)
        web = subprocess.Popen([COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)
        try:
            address, token = re.search(r"(http\S+)/#token=(\S+)", web.stdout.readline()).groups()
            writers = [_PROCESSES.Process(target=write_batches, args=(folder, n, size, env)) for n in range(4)]
            for writer in writers:
                writer.start()
            with httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=120) as client:
                while any(writer.is_alive() for writer in writers):
                    client.get("/api/memory", params={"q": "item1"}).raise_for_status()
        finally:
            for process in (daemon, web):
                process.terminate()
                process.wait()
        yield _findable("Findable in Chroma itself after four writers", 8 * size)
        shutil.rmtree(folder / "data/chroma")
        yield _findable("The same, after Chroma's folder was deleted", 8 * size)


def _findable(name: str, expected: int) -> list[Any]:
    """Each memory is looked for by its own vector, in Chroma alone."""
    from sqlalchemy import select

    from pengenuity.memory.tables.records import records

    with Memory() as memory:
        store = store_of(memory)
        memory.recall("item1")
        with store.database.read() as connection:
            vectors = store.embeddings.load(
                connection, connection.scalars(select(records.c.key).where(records.c.kind == "semantic")).all()
            )
        index, collection = store.backend.link().index, store.vectors.collection("semantic")
        found = sum(f"{key}:0" in index.search([collection], chunks[0], 10) for key, chunks in vectors.items())
    return [name, f"{found:,} of {expected:,}", found == expected]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--batch", type=int, default=1200)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        rows = [*kills(Path(first), given.kills), *crowd(Path(second), given.batch)]
    print_table(["Measure", "Result"], [row[:2] for row in rows])
    raise SystemExit(not all(row[2] for row in rows))


if __name__ == "__main__":
    main()
