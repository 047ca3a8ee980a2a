import subprocess
import sys

import pytest

from pengenuity import InputError, Memory
from pengenuity.memory.internals import store_of
from pengenuity.memory.records import EMBEDDED_AS, Record
from pengenuity.memory.store.transaction import Prepared
from pengenuity.memory.upkeep.cleanup import cleanup
from tests.support.embeddings import WordEmbeddings

HUGE = "word " * 300_000


class Watched(WordEmbeddings):
    def __init__(self):
        super().__init__()
        self.seen = []

    def embed_documents(self, texts):
        self.seen += texts
        return super().embed_documents(texts)


@pytest.mark.parametrize(
    "fields",
    [
        {"title": HUGE[:10_001]},
        {"text": HUGE},
        {"tags": [f"tag{n}" for n in range(1001)]},
        {"tags": [HUGE[:501]]},
        {"metadata": {"a": HUGE}},
        {"metadata": {"a": 10**5000}},
        {"details": {"a": [HUGE]}},
        {"actor": HUGE},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_field_past_its_limit_is_refused_by_name(memory, fields):
    record = memory.remember("The minutes")
    for write in (lambda: memory.remember(**{"text": "x"} | fields), lambda: memory.update(record.id, **fields)):
        with pytest.raises(InputError, match=next(iter(fields))) as refusal:
            write()
        assert len(str(refusal.value)) < 300
    assert store_of(memory).find() == [record]


def test_recall_takes_many_tags_up_to_a_limit(memory):
    tags = [f"shelf-{n}" for n in range(1000)]
    record = memory.remember("The ladder is in the shed", tags=tags)
    assert [hit.id for hit in memory.recall("ladder", tags=tags, any_tags=tags)] == [record.id]
    with pytest.raises(InputError, match=r"tags.*at most"):
        memory.recall("ladder", tags=tags * 100)


def test_cleanup_takes_only_what_was_previewed_and_is_still_due(memory, days):
    faded, rescued = (memory.remember(text, ttl=60) for text in ("A faded note", "A rescued note"))
    days(1)
    previewed = [removal.id for removal in memory.cleanup(dry_run=True)]
    memory.update(rescued.id, pinned=True)
    unseen = memory.remember("A later note", ttl=60)
    days(1)
    assert [removal.id for removal in cleanup(store_of(memory), dry_run=False, only=previewed)] == [faded.id]
    assert [removal.id for removal in memory.cleanup()] == [unseen.id]


def test_only_a_gist_is_embedded_and_keywords_find_the_rest():
    embeddings = Watched()
    results = {"stock of bolts": "bolt K14 zinc", "": "washer M62 brass"}
    with Memory(embeddings=embeddings) as memory:
        store_of(memory).add([Record(text=t, origin="agent", details={EMBEDDED_AS: g}) for g, t in results.items()])
    with Memory(embeddings=embeddings, reindex=True) as memory:
        assert [memory.recall(word)[0].text for word in ("zinc", "brass")] == [*results.values()]
        assert store_of(memory).vectors.repair()
    assert set(embeddings.seen) == {"stock of bolts"}


@pytest.mark.parametrize("has_embedded", [False, True])
def test_an_unembedded_record_is_embedded_on_closing_only_if_the_embedder_is_at_hand(has_embedded):
    embeddings = Watched()
    with Memory(embeddings=embeddings) as memory:
        if has_embedded:
            store_of(memory).embeddings.embed_query("bolts")
        with store_of(memory).write() as transaction:
            transaction.put([Prepared(Record(text="Later", kind="episodic", origin="agent"), None)])
    assert embeddings.seen == (["Later"] if has_embedded else [])
    with Memory(embeddings=embeddings) as memory:
        memory.remember("Now")
    assert sorted(embeddings.seen) == ["Later", "Now"]


def test_a_store_is_opened_and_written_without_the_heavy_libraries():
    program = """
import sys
from pengenuity import Memory
from pengenuity.memory.internals import store_of
from pengenuity.memory.records import Record
from pengenuity.memory.store.transaction import Prepared
with Memory() as memory, store_of(memory).write() as transaction:
    transaction.put([Prepared(Record(text="Embedded later"), None)])
print(*{"numpy", "chromadb", "onnxruntime", "langchain_core", "alembic", "dateutil"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
