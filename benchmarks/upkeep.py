"""A simulated year of cleanup, planted duplicates, and the time of a full upkeep pass.

python -m benchmarks.upkeep DATA [year duplicates pass] [--work FOLDER]
"""

import argparse
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pengenuity import Memory
from pengenuity.jobs.upkeep import upkeep_pass
from pengenuity.memory.internals import store_of
from pengenuity.settings import save_settings
from pengenuity.system import clock

from . import recall_quality as quality
from .common import print_table
from .embedding_cache import cached_embeddings
from .filler import filler
from .recall_sets import locomo
from .recall_speed import build

CAP, A_DAY, REGULARS = 500, 20, 100
Rows = Iterator[list[Any]]

RETYPED: list[Callable[[str], str]] = [
    lambda text: text,
    str.lower,
    lambda text: f"  {text.replace(' ', '  ')}\n",
    lambda text: re.sub(r"[.,!]", "", text),
    lambda text: text.replace("'", "’").replace("I’m", "I am"),
    lambda text: f"Note: {text}",
]
CHANGED: list[Callable[[str], tuple[str, str]]] = [
    lambda text: (f"{text} It cost 40 euros.", f"{text} It cost 400 euros."),
    lambda text: (f"{text} Ask Jon.", f"{text} Ask Jan."),
    lambda text: (f"{text} Due on 3 May 2024.", f"{text} Due on 3 March 2024."),
    lambda text: (f"{text} This is settled.", f"{text} This is not settled."),
]


def year(data: Path, work: Path) -> Rows:
    most, found = _year(data, work, filler(data, 365 * A_DAY, first_talk=1))
    yield [f"Most active memories after any day's upkeep, with {A_DAY} added a day", most, f"at most {CAP}"]
    yield ["Memories in regular use that are recalled after the year", found, "95%"]
    _, found = _year(data, work, filler(data, 365 * A_DAY))
    yield ["The same, if what is added also holds pieces of their own conversation", found, ""]


def _year(data: Path, work: Path, turns: list[dict[str, Any]]) -> tuple[int, str]:
    """Each regular memory is asked for every three weeks, by a question of LoCoMo that finds it at the start."""
    now = [datetime(2030, 1, 1, tzinfo=UTC)]
    talk = next(locomo(data))
    with (
        tempfile.TemporaryDirectory() as folder,
        cached_embeddings(work / "filler.pickle"),
        clock.simulated(lambda: now[0]),
    ):
        save_settings(Path(folder), {"retention.max_entries": CAP, "retention.auto_cleanup": True})
        with Memory(folder) as memory:
            memory.remember_many(talk.items)
            best = {row["question"]: memory.recall(row["question"], 1)[0].id for row in talk.questions}
            regulars = list(
                {
                    id: question for question, id in best.items() if any(id in r["evidence"] for r in talk.questions)
                }.items()
            )[:REGULARS]
            most = 0
            for day in range(365):
                now[0] += timedelta(days=1)
                memory.remember_many(turn | {"at": now[0]} for turn in turns[day * A_DAY : (day + 1) * A_DAY])
                for _, question in regulars[day % 21 :: 21]:
                    memory.recall(question)
                upkeep_pass(store_of(memory))
                most = max(most, memory.stats().active)
            found = sum(id in [hit.id for hit in memory.recall(question)] for id, question in regulars)
    return most, f"{found} of {len(regulars)}"


def duplicates(data: Path, work: Path) -> Rows:
    talks = list(locomo(data))
    texts = list(dict.fromkeys(turn["text"] for turn in talks[0].items + talks[1].items if len(turn["text"]) > 60))
    same = [(text, RETYPED[n % len(RETYPED)](text)) for n, text in enumerate(texts[:300])]
    near = [CHANGED[n % len(CHANGED)](text) for n, text in enumerate(texts[300:600])]
    with tempfile.TemporaryDirectory() as folder, cached_embeddings(work / "sets.pickle"), Memory(folder) as memory:
        for name, pairs, target in (("Planted duplicates", same, "90%"), ("Planted near misses", near, "none")):
            planted = memory.in_namespace(name)
            planted.remember_many({"text": text} for pair in pairs for text in pair)
            yield [f"{name} that are merged", f"{len(planted.dedupe())} of {len(pairs)}", target]
        quality.load(memory, talks)
        before = quality.ours(memory, talks)
        for talk in talks:
            memory.in_namespace(talk.namespace).dedupe()
            memory.in_namespace(talk.namespace).reflect()
        yield [
            "Change of LoCoMo recall@10 by `dedupe` and `reflect`",
            f"{quality.ours(memory, talks) - before:+.4f}",
            "-0.005 or better",
        ]


def full_pass(data: Path, work: Path) -> Rows:
    """Cleanup is on, and archives a tenth of each store. Another connection writes throughout."""
    build(data, work)
    seconds = {}
    for name, size in (("small", 10_000), ("large", 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(work / name, folder, dirs_exist_ok=True)
            save_settings(Path(folder), {"retention.max_entries": size * 9 // 10, "retention.auto_cleanup": True})
            seconds[name], waits = _timed_pass(folder)
        yield [
            f"A full pass at {size:,}",
            f"{seconds[name]:.1f} s; {len(waits)} writes meanwhile, slowest {max(waits):.2f} s",
            "",
        ]
    yield ["Their ratio", f"{seconds['large'] / seconds['small']:.1f}", "at most 15"]


def _timed_pass(folder: str) -> tuple[float, list[float]]:
    waits, done = [], threading.Event()
    with Memory(folder) as memory, Memory(folder, "writer", embeddings="none") as writer:

        def write() -> None:
            while not done.wait(0.1):
                started = time.perf_counter()
                writer.remember(f"written meanwhile {len(waits)}")
                waits.append(time.perf_counter() - started)

        memory.recall("warm up")
        writing = threading.Thread(target=write)
        writing.start()
        started = time.perf_counter()
        memory.dedupe()
        upkeep_pass(store_of(memory))
        seconds = time.perf_counter() - started
        done.set()
        writing.join()
    return seconds, waits


def main() -> None:
    parts = {"year": year, "duplicates": duplicates, "pass": full_pass}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--work", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = (row for part in given.parts for row in parts[part](given.data, given.work or Path(folder)))
        print_table(["Measure", "Result", "Target"], rows)


if __name__ == "__main__":
    main()
