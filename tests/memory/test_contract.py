"""What every pairing of a database and a vector index must do."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from pengenuity import InputError, Memory, NotFoundError, Toolbox
from pengenuity.memory.internals import store_of
from tests.support import services, upstash
from tests.support.embeddings import WordEmbeddings
from tests.support.http import Server

SERVED = [pytest.param(name, marks=pytest.mark.services) for name in ("chroma server", "pgvector", "postgres + chroma")]


@pytest.fixture(params=["embedded", "no fts5", "upstash", *SERVED])
def opened(request, monkeypatch):
    if request.param in ("pgvector", "postgres + chroma"):
        monkeypatch.setenv("AGENT_DATABASE_URL", services.new_database())
    if "chroma" in request.param:
        monkeypatch.setenv("AGENT_CHROMA_URL", services.address("TEST_CHROMA_URL"))
    if request.param == "no fts5":
        monkeypatch.setattr("pengenuity.memory.index.postings.has_fts5", lambda connection: False)
    with Server(upstash.Upstash()) as server:
        if request.param == "upstash":
            monkeypatch.setenv("UPSTASH_VECTOR_REST_URL", server.url)
            monkeypatch.setenv("UPSTASH_VECTOR_REST_TOKEN", upstash.TOKEN)
        yield lambda **options: Memory(**{"embeddings": WordEmbeddings(), **options})


def texts(hits):
    return [hit.text for hit in hits]


def in_index(memory, kind="semantic"):
    """How many vectors the index itself holds."""
    vectors = store_of(memory).vectors
    assert vectors.flush()
    return store_of(memory).backend.link().index.count(vectors.collection(kind))


def test_a_write_is_seen_at_once_and_after_reopening(opened):
    metadata = {"tags": ["a", "b"], "none": None, "empty": [], "nested": {"k": 1}}
    with opened() as memory:
        record = memory.remember("Pump serviced", metadata=metadata)
        assert [hit.id for hit in memory.recall("pump")] == [record.id]
    with opened() as memory:
        assert memory.recall("pump")[0].metadata == metadata
        assert in_index(memory) == 1
        assert memory.stats().vector_index.pending == 0


def test_edits_and_removals_reach_the_index(opened):
    with opened() as memory:
        kept, gone = memory.remember_many([{"text": "red kite"}, {"text": "grey heron"}])
        assert in_index(memory) == 2
        memory.update(kept.id, text="barn owl")
        memory.forget(gone.id)
        assert texts(memory.recall("red kite grey heron")) == ["barn owl"]
        assert in_index(memory) == 1
        memory.restore(gone.id)
        assert texts(memory.recall("heron", k=1)) == ["grey heron"]


@pytest.mark.parametrize("query", ["node-07", "C++", "note: build", "NODE_07", "nod-07 biuld"])
def test_exact_things_are_found(opened, query):
    with opened(embeddings="none") as memory:
        memory.remember_many([{"text": "node-08 runs the C tests"}, {"text": "node-07 runs the C++ build"}])
        assert texts(memory.recall(query, k=1)) == ["node-07 runs the C++ build"]
        assert all(isinstance(memory.recall(odd), list) for odd in ("it's", '"open', "AND", "*", "", "%_\\\x00\ud800"))


def test_namespaces_do_not_leak(opened):
    with opened(namespace="t1") as first:
        second = first.in_namespace("t2")
        first.remember("likes plums", id="taste")
        second.remember("likes figs", id="taste")
        assert texts(first.recall("likes")) == ["likes plums"]
        assert (in_index(first), first.forget_all(), in_index(first)) == (1, 1, 0)
        assert (first.recall("likes"), texts(second.recall("likes"))) == ([], ["likes figs"])
        with pytest.raises(NotFoundError):
            first.forget("taste")


def test_threads_write_together(opened):
    with opened() as memory, ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: memory.remember(f"crate {n} of pears", id=str(n % 20), thread="t"), range(40)))
        assert memory.stats().active == in_index(memory) == 20


def test_a_change_of_embedder_is_noticed_and_reindex_keeps_everything(opened):
    with opened() as memory:
        memory.remember("The kiln runs hot")
        memory.in_namespace("other").remember("The well runs dry")
    with pytest.raises(InputError, match="reindex"):
        opened(embeddings=WordEmbeddings("another"))
    with opened(embeddings=WordEmbeddings("another"), reindex=True) as memory:
        assert in_index(memory) == in_index(memory.in_namespace("other")) == 1


def test_tool_choice_learns(opened):
    def atlas(): ...
    def ledger(): ...

    with opened() as memory:
        Toolbox([atlas, ledger], memory).record_use("how much do I owe", "ledger")
        assert [tool.name for tool in Toolbox([atlas, ledger], memory).choose("what do I owe", k=2)] == [
            "ledger",
            "atlas",
        ]


@pytest.mark.parametrize("seed", range(2))
def test_no_upkeep_loses_a_protected_memory_or_lets_the_indexes_disagree(opened, configure, days, seed):
    configure(retention={"max_entries": 8}, layers={"working_capacity": 3})
    chance, words = random.Random(seed), ["oak", "elm", "fir", "ash", "yew"]
    with opened() as memory:
        protected, loose = set(), []

        def add():
            options = chance.choice(
                [{}, {}, {"explicit": True}, {"layer": "working"}, {"ttl": 3600}, {"type": "surprise"}]
            )
            record = memory.remember(" ".join(chance.sample(words, 2)), **options)
            (protected.add if options.keys() & {"explicit", "type"} else loose.append)(record.id)

        def change_one():
            if loose and (record := store_of(memory).get(loose.pop(chance.randrange(len(loose))))):
                if record.status != "active":
                    memory.restore(record.id)
                elif record.expires_at is None and chance.random() < 0.5:
                    protected.add(memory.update(record.id, pinned=True).id)
                else:
                    memory.forget(record.id)

        steps = [add] * 6 + [change_one, memory.cleanup, memory.dedupe, memory.reflect, lambda: days(25)]
        for _ in range(70):
            chance.choice(steps)()
        active = [
            record for record in store_of(memory).find() if record.status == "active" and record.kind == "semantic"
        ]
        assert protected <= {record.id for record in active}
        assert in_index(memory) == len(active)
        for word in words:
            live = {record.id for record in active if word in record.text and not record.has_expired}
            assert {hit.id for hit in memory.semantic.recall(word, k=200, all_words=True)} == live


def test_an_export_moves_a_store_here_and_back(opened, tmp_path):
    with opened(directory="here") as memory:
        first, second = memory.remember("Ann lives in Oslo", tags=["people"]), memory.remember("Ann moved to Rome")
        memory.link(first.id, second.id, "follows")
        memory.update(second.id, importance=0.9)
        memory.export("one.jsonl")
        other = memory.in_namespace("copy")
        assert (other.import_("one.jsonl").added, other.import_("one.jsonl").added) == (2, 0)
        other.export("two.jsonl")
    assert (tmp_path / "one.jsonl").read_text() == (tmp_path / "two.jsonl").read_text()
