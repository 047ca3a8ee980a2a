"""Time and memory of recall and remember, beside `langchain-chroma` with the same embedder."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from pengenuity import Memory
from pengenuity.memory.internals import store_of

from .embedding_cache import cached_embeddings
from .filler import TAG, filler, questions
from .recall_quality import plain_store

SMALL, LARGE, NAMESPACES = 10_000, 100_000, 2000
_PEAK = """
import re, sys
from pathlib import Path
from benchmarks.filler import questions
from pengenuity import Memory
from pengenuity.memory.internals import store_of
with Memory(sys.argv[1]) as memory:
    for store, question in zip(list(store_of(memory).every_namespace()) * 200, questions(Path(sys.argv[2]), 200) * 11):
        memory.in_namespace(store.namespace).recall(question)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def text_of(turn: dict[str, Any]) -> str:
    return f"{turn['actor']}: {turn['text']}"


def build(data: Path, work: Path, *names: str) -> None:
    """Stores that are there already are used again."""
    if not (missing := [name for name in names if not (work / name).exists()]):
        return
    turns = filler(data, LARGE)
    plans = {
        "small": {"default": turns[:SMALL]},
        "large": {"default": turns, "few": turns[:200]},
        "few": {"few": turns[:200]},
        "many": {f"user-{n}": turns[n * 5 : n * 5 + 5] for n in range(NAMESPACES)},
    }
    with cached_embeddings(work / "filler.pickle"):
        for name in filter(plans.__contains__, missing):
            with Memory(work / name) as memory:
                for namespace, items in plans[name].items():
                    memory.in_namespace(namespace).remember_many(items)
        if "plain" in missing:
            tags = [{"tag": TAG if turn["tags"] else "other"} for turn in turns]
            plain_store("filler", {str(n): text_of(turn) for n, turn in enumerate(turns)}, work / "plain", tags)


def medians(inputs: Sequence[Any], *calls: Callable[[Any], object]) -> list[float]:
    """Milliseconds. The calls take turns, so that a busy moment slows them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for value in inputs:
        for call, taken in zip(calls, times, strict=True):
            started = time.perf_counter()
            call(value)
            taken.append(1000 * (time.perf_counter() - started))
    return [median(taken) for taken in times]


def row(name: str, peer: float, own: float, target: str) -> list[Any]:
    return [name, f"{peer:.1f}", f"{own:.1f}", f"{own / peer:.2f}", target]


def single_calls(data: Path, work: Path) -> Iterator[list[Any]]:
    build(data, work, "small", "large", "few", "plain")
    asked, plain = questions(data, 300), plain_store("filler", {}, work / "plain")
    with Memory(work / "large") as large, Memory(work / "small") as small, Memory(work / "few", "few") as few:
        peer, own, smaller = medians(asked, lambda q: plain.similarity_search(q, 10), large.recall, small.recall)
        yield row("Median recall, 100,000 memories, ms", peer, own, "1.5")
        yield row("The same, against ours at 10,000", smaller, own, "3")
        tagged = (lambda q: plain.similarity_search(q, 10, filter={"tag": TAG}), lambda q: large.recall(q, tags=[TAG]))
        yield row("With a tag on 10% of them, ms", *medians(asked, *tagged), "0.5")
        beside = medians(asked, few.recall, large.in_namespace("few").recall)
        yield row("200 memories beside 100,000, against alone, ms", *beside, "2")
        yield from _remembering([turn["text"] for turn in filler(data, 200)], plain, large)


def _remembering(texts: list[str], plain: Any, memory: Memory) -> Iterator[list[Any]]:
    """Our embedding goes on after `remember` has returned. It is waited for, so that it never slows the peer's turn."""
    theirs: list[str] = []
    ours: list[str] = []

    def add(text: str) -> None:
        theirs.extend(plain.add_texts([text]))

    def remember(text: str) -> None:
        ours.append(memory.remember(text).id)

    def finish(_: object) -> None:
        store_of(memory).vectors.background.finish()

    def remember_wholly(text: str) -> None:
        remember(text)
        finish(text)

    yield row("One `remember`, committed, ms", *medians(texts, add, remember, finish)[:2], "0.5")
    yield row("The same, until its vector is stored too, ms", *medians(texts, add, remember_wholly), "")
    plain.delete(theirs)
    with store_of(memory).write() as transaction:
        transaction.delete(ours)


def in_bulk(data: Path, work: Path) -> Iterator[list[Any]]:
    build(data, work, "large", "many")
    yield row("`remember_many`, 10,000 turns, until indexed, s", *_bulk(filler(data, SMALL)), "1.2")
    for name, label in (("large", "100,000 memories"), ("many", "2,000 small namespaces")):
        kilobytes = int(subprocess.check_output([sys.executable, "-c", _PEAK, work / name, data]))
        yield [f"Peak memory, {label}, GB", "", f"{kilobytes / 1e6:.2f}", "", "1.5 GB"]


def _bulk(turns: list[dict[str, Any]]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:

        def own(_: object) -> None:
            with Memory(Path(folder, "ours")) as memory:
                memory.remember_many(turns)

        texts = {str(n): text_of(turn) for n, turn in enumerate(turns)}
        peer, ours = medians([None], lambda _: plain_store("bulk", texts, Path(folder, "plain")), own)
    return peer / 1000, ours / 1000
