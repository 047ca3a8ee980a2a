"""How much of each question's evidence is recalled, beside plain vectors with the same embedder."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from pathlib import Path
from statistics import mean
from typing import Any

from pengenuity import AgentTool, Memory, Toolbox
from pengenuity.memory.handle import store_of
from pengenuity.memory.recall.ranking import WEIGHTS, scored_pool
from pengenuity.memory.recall.search import Search

from .common import read_jsonl
from .embedding_cache import SameEmbeddings

Row = dict[str, Any]


@dataclass
class Corpus:
    namespace: str
    items: list[Row]
    questions: list[Row]
    k: int


def locomo(data: Path) -> Iterator[Corpus]:
    for file in sorted(data.glob("locomo/*.turns.jsonl")):
        name = file.name.partition(".")[0]
        turns = [turn | {"kind": "episodic"} for turn in read_jsonl(file)]
        yield Corpus(name, turns, list(read_jsonl(file.with_name(f"{name}.questions.jsonl"))), 10)


def corpora(data: Path) -> dict[str, list[Corpus]]:
    def passages(name: str) -> list[Corpus]:
        return [
            Corpus(name, *(list(read_jsonl(data / name / f"{part}.jsonl")) for part in ("passages", "questions")), 5)
        ]

    return {
        "LoCoMo recall@10": list(locomo(data)),
        "2Wiki recall@5": passages("2wiki"),
        "MuSiQue recall@5": passages("musique"),
    }


def load(memory: Memory, sets: Sequence[Corpus]) -> None:
    for corpus in sets:
        memory.in_namespace(corpus.namespace).remember_many(corpus.items)


def share_found(sets: Sequence[Corpus], search: Callable[[Corpus, str], list[str]]) -> float:
    return mean(
        len(set(search(corpus, row["question"])) & set(row["evidence"])) / len(set(row["evidence"]))
        for corpus in sets
        for row in corpus.questions
    )


def ours(memory: Memory, sets: Sequence[Corpus]) -> float:
    return share_found(sets, lambda c, query: [hit.id for hit in memory.in_namespace(c.namespace).recall(query, c.k)])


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


def without_each_signal(memory: Memory, sets: dict[str, list[Corpus]]) -> Iterator[list[Any]]:
    """What each measure loses when one signal's weight is 0."""
    pools = {
        name: [(c, row, _signals(memory, c, row["question"])) for c in group for row in c.questions]
        for name, group in sets.items()
    }

    def found(left_out: str | None, corpus: Corpus, row: Row, pool: dict[str, dict[str, float]]) -> float:
        scores = {
            id: sum(WEIGHTS[s] * value for s, value in signals.items() if s != left_out) for id, signals in pool.items()
        }
        return len(set(nlargest(corpus.k, scores, key=scores.__getitem__)) & set(row["evidence"])) / len(
            set(row["evidence"])
        )

    for signal in [name for name in WEIGHTS if name not in ("link", "importance", "use")]:  # no set has these
        yield [
            signal,
            *(f"{mean(found(None, *case) - found(signal, *case) for case in cases):+.3f}" for cases in pools.values()),
        ]


def _signals(memory: Memory, corpus: Corpus, question: str) -> dict[str, dict[str, float]]:
    store = store_of(memory.in_namespace(corpus.namespace))
    with store.database.read() as connection:
        pool = scored_pool(
            store, connection, Search.of(question, k=corpus.k, vector=store.embeddings.embed_query(question))
        )
    return {candidate.id: candidate.signals for candidate in pool.candidates.values()}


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
