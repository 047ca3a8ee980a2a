"""Nothing lost: `kill -9` at random moments, and four processes that write beside the daemon and the web app.

python -m benchmarks.durability [--kills 1000] [--snippet-kills 200] [--batch 1200]

A scripted model and an instant embedder serve, so that the time goes to the store. It fails if anything is lost.
A size of 0 leaves its part out.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import httpx

from pengenuity import Memory
from pengenuity.memory.internals import store_of
from tests.support.http import Server

from .common import COMMAND, print_table
from .kills import PROCESSES, Rows, kills
from .snippet_kills import snippet_kills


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
            writers = [PROCESSES.Process(target=write_batches, args=(folder, n, size, env)) for n in range(4)]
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
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--snippet-kills", type=int, default=200)
    parser.add_argument("--batch", type=int, default=1200)
    given = parser.parse_args()
    rows = []
    for part, size in ((kills, given.kills), (snippet_kills, given.snippet_kills), (crowd, given.batch)):
        with tempfile.TemporaryDirectory() as folder:
            rows += part(Path(folder), size) if size else []
    print_table(["Measure", "Result"], [row[:2] for row in rows])
    raise SystemExit(not all(row[2] for row in rows))


if __name__ == "__main__":
    main()
