"""How much of each question's evidence is recalled, beside plain vectors with the same embedder."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from pengenuity import AgentTool, Memory, Toolbox
from pengenuity.memory.internals import store_of
from pengenuity.memory.recall import RELEVANT, Search, rank
from pengenuity.memory.recall.ranking import WEIGHTS, gather
from pengenuity.memory.records import Hit
from pengenuity.system import clock

from .common import read_jsonl
from .embedding_cache import SameEmbeddings
from .recall_sets import Corpus, Row

_UNSUPPLIED = ("link", "importance", "use")  # signals that no set has


def load(memory: Memory, sets: Sequence[Corpus]) -> None:
    for corpus in sets:
        memory.in_namespace(corpus.namespace).remember_many(corpus.items)


def share_found(sets: Sequence[Corpus], search: Callable[[Corpus, str], list[str]]) -> float:
    return mean(_share(search(corpus, row["question"]), row) for corpus in sets for row in corpus.questions)


def ours(memory: Memory, sets: Sequence[Corpus]) -> float:
    def search(corpus: Corpus, query: str) -> list[str]:
        with _when_asked(corpus):
            return [hit.id for hit in memory.in_namespace(corpus.namespace).recall(query, corpus.k)]

    return share_found(sets, search)


def _share(ids: Sequence[str], row: Row) -> float:
    return len(set(ids) & set(row["evidence"])) / len(set(row["evidence"]))


def _when_asked(corpus: Corpus) -> AbstractContextManager[None]:
    moment = corpus.asked_at
    return clock.simulated(lambda: moment) if moment else nullcontext()


def plain(sets: Sequence[Corpus]) -> float:
    stores = {
        c.namespace: plain_store(
            c.namespace, {i["id"]: f"{i.get('title') or i['actor']}: {i['text']}" for i in c.items}
        )
        for c in sets
    }
    return share_found(sets, lambda c, query: [found.id for found in stores[c.namespace].similarity_search(query, c.k)])


def plain_store(
    name: str, texts: dict[str, str], folder: Path | None = None, metadatas: list[Row] | None = None
) -> Any:
    from chromadb.config import Settings
    from langchain_chroma import Chroma

    settings = Settings(anonymized_telemetry=False, is_persistent=bool(folder), persist_directory=str(folder))
    store = Chroma(f"plain-{name}", SameEmbeddings(), str(folder) if folder else None, client_settings=settings)
    ids = list(texts)
    for start in range(0, len(ids), 5000):
        batch = ids[start : start + 5000]
        store.add_texts([texts[id] for id in batch], metadatas and metadatas[start : start + 5000], ids=batch)
    return store


def nothing_fits(memory: Memory, talks: Sequence[Corpus]) -> Iterator[list[Any]]:
    """At two thresholds: the share of evidence hits that stay, and of others' questions that get no hit.

    Each question is put to its own conversation, and to one of the others in turn.
    """

    def hits(talk: Corpus, row: Row) -> list[Hit]:
        with _when_asked(talk):
            return rank(store_of(memory.in_namespace(talk.namespace)), Search.of(row["question"], k=talk.k))

    evidence, strays = [], []
    for place, talk in enumerate(talks):
        others = [*talks[place + 1 :], *talks[:place]]
        for number, row in enumerate(talk.questions):
            evidence += [hit.relevance for hit in hits(talk, row) if hit.id in row["evidence"]]
            strays.append(max((hit.relevance for hit in hits(others[number % len(others)], row)), default=0))
    for threshold in (sorted(evidence)[len(evidence) // 20], RELEVANT):
        yield [
            threshold,
            *(float(np.mean(kept)) for kept in (np.array(evidence) >= threshold, np.array(strays) < threshold)),
        ]


def without_each_signal(memory: Memory, sets: dict[str, list[Corpus]]) -> Iterator[list[Any]]:
    """What each measure loses when one signal's weight is 0."""
    losses = [[_losses(memory, corpus, row) for corpus in group for row in corpus.questions] for group in sets.values()]
    for signal in WEIGHTS:
        if signal not in _UNSUPPLIED:
            yield [signal, *(f"{mean(case[signal] for case in cases):+.3f}" for cases in losses)]


def _losses(memory: Memory, corpus: Corpus, row: Row) -> dict[str, float]:
    store, search = store_of(memory.in_namespace(corpus.namespace)), Search.of(row["question"], k=corpus.k)
    with _when_asked(corpus):
        evidence = gather(store, search)
    assert evidence
    gains = {signal: weight * evidence.signals[signal] for signal, weight in WEIGHTS.items()}
    total = np.sum(list(gains.values()), axis=0)

    def found(scores: Any) -> float:
        return _share([evidence.pool.candidates[place].id for place in np.argsort(-scores)[: corpus.k]], row)

    return {signal: found(total) - found(total - gain) for signal, gain in gains.items()}


def tool_choice(data: Path, memory: Memory, queries: int | None = None) -> tuple[float, float]:
    """nDCG@5 of plain vectors over the descriptions, and ours after the recorded uses."""
    tools = {row["name"]: row["description"] for row in read_jsonl(data / "toole/tools.jsonl")}
    asked = list(read_jsonl(data / "toole/queries.jsonl"))[:queries]
    toolbox = Toolbox(
        [AgentTool(name, lambda: None, text) for name, text in tools.items()], memory.in_namespace("toole")
    )
    for use in read_jsonl(data / "toole/uses.jsonl"):
        toolbox.record_use(use["query"], use["tool"])
    store = plain_store("toole", {name: f"{name}: {text}" for name, text in tools.items()})

    def ndcg(choose: Callable[[str], list[str]]) -> float:
        ranks = ((choose(row["query"]), row["tool"]) for row in asked)
        return mean(1 / math.log2(names.index(tool) + 2) if tool in names else 0 for names, tool in ranks)

    return (
        ndcg(lambda query: [found.id for found in store.similarity_search(query, 5)]),
        ndcg(lambda query: [tool.name for tool in toolbox.choose(query, 5)]),
    )
