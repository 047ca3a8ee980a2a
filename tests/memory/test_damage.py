import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pengenuity import Memory, StorageError
from pengenuity.memory.internals import store_of
from tests.memory.test_contract import in_index
from tests.support import upstash
from tests.support.embeddings import WordEmbeddings
from tests.support.http import Server

ROOT = Path(__file__).parents[2]


def opened():
    return Memory(embeddings=WordEmbeddings())


def in_another_process(code):
    start = f"import sys; sys.path.append({str(ROOT)!r})\nfrom tests.memory.test_damage import opened\n"
    return subprocess.Popen([sys.executable, "-c", start + code])


def overwrite(pattern, content):
    paths = list(Path("agent_data/chroma").glob(pattern))
    assert paths
    for path in paths:
        path.write_bytes(content(path.read_bytes()))


DAMAGE = {
    "deleted": lambda: shutil.rmtree("agent_data/chroma"),
    "database overwritten": lambda: overwrite("chroma.sqlite3", lambda old: b"junk" * 5000),
    "graph overwritten": lambda: overwrite("*/*.bin", lambda old: b"\xff" * len(old)),
    "graph cut short": lambda: overwrite("*/*.bin", lambda old: old[: len(old) // 2]),
    "vectors cut short": lambda: overwrite("*/data_level0.bin", lambda old: old[: len(old) // 2]),
    "graph deleted": lambda: [shutil.rmtree(path) for path in Path("agent_data/chroma").iterdir() if path.is_dir()],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_chroma_is_rebuilt_from_sql(damage):
    with opened() as memory:
        memory.remember_many([{"text": f"crate {n}"} for n in range(1200)])
    DAMAGE[damage]()
    with opened() as memory:
        assert memory.recall("crate 77", k=1)[0].text == "crate 77"
        assert in_index(memory) == 1200


def test_damage_that_crashes_chroma_does_so_only_once():
    with opened() as memory:
        memory.remember_many([{"text": f"crate {n}"} for n in range(1200)])
    overwrite("*/link_lists.bin", lambda old: bytes(len(old)))
    recalling = "with opened() as memory: assert memory.recall('crate 77', k=1)[0].text == 'crate 77'"
    in_another_process(recalling).wait()
    assert in_another_process(recalling).wait() == 0


def test_another_processs_write_is_found_without_a_restart():
    with opened() as memory:
        memory.remember("bucket is in shed 1")
        assert in_index(memory) == 1
        assert in_another_process("with opened() as memory: memory.remember('ladder is in shed 2')").wait() == 0
        assert memory.recall("ladder", k=1)[0].text == "ladder is in shed 2"
        assert in_index(memory) == 2


@pytest.mark.parametrize("content", [b"junk" * 5000, b""])
def test_a_damaged_database_is_never_answered_by_starting_empty(content):
    with opened() as memory:
        memory.remember("precious")
    Path("agent_data/memory.db").write_bytes(content)
    with pytest.raises(StorageError, match="backup"):
        opened()
    assert Path("agent_data/memory.db").read_bytes() == content


def test_a_full_disk_is_named_and_loses_nothing(memory):
    memory.remember("precious")
    with store_of(memory).database.read() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")  # SQLite then reports what it does on a full disk
    with pytest.raises(StorageError, match="disk is full"):
        memory.remember("word " * 100_000)
    assert [hit.text for hit in memory.recall("precious word")] == ["precious"]


def test_a_newer_format_is_refused():
    opened().close()
    with closing(sqlite3.connect("agent_data/memory.db")) as database, database:
        database.execute("UPDATE properties SET value = '99' WHERE name = 'format'")
    with pytest.raises(StorageError, match="format 99"):
        opened()


def test_what_was_written_without_fts5_or_an_embedder_is_indexed_later(monkeypatch):
    opened().close()
    with monkeypatch.context() as patch:
        patch.setattr("pengenuity.memory.index.postings.has_fts5", lambda connection: False)
        with Memory(embeddings="none") as memory:
            memory.remember("plain walnut")
    with opened() as memory:
        assert (len(memory.recall("walnut", all_words=True)), in_index(memory)) == (1, 1)


def test_the_data_folder_is_private(memory):
    assert [stat.S_IMODE(Path(path).stat().st_mode) for path in ("agent_data", "agent_data/memory.db")] == [
        0o700,
        0o600,
    ]


@pytest.mark.parametrize("trouble", ["down", "slow"])
def test_a_remote_index_is_never_required(configure, trouble):
    remote = upstash.Upstash()
    with Server(remote) as server:
        configure(vector_memory={"upstash_url": server.url, "upstash_token": upstash.TOKEN, "timeout": 0.3})
        with opened() as memory:
            memory.remember("first pear")
            assert (in_index(memory), memory.stats().vector_index.mode) == (1, "Online")
            remote.trouble = trouble
            memory.remember("second pear")
            assert len(memory.recall("pear")) == 2
            status = memory.stats().vector_index
            assert (status.mode, status.pending) == ("Fallback", 1)
            remote.trouble = None
            remote.spaces.clear()
            assert store_of(memory).vectors.repair()
            assert (in_index(memory), memory.stats().vector_index.mode) == (2, "Online")


def test_a_dimension_mismatch_is_named_with_its_fix(configure):
    with Server(upstash.Upstash(dimension=8)) as server:
        configure(vector_memory={"upstash_url": server.url, "upstash_token": upstash.TOKEN})
        with opened() as memory:
            memory.remember("pear")
            assert len(memory.recall("pear")) == 1
            assert "Create an index with 64 dimensions" in memory.stats().vector_index.detail


def test_nothing_connects_anywhere():
    with Memory() as memory:
        memory.recall("have the embedder on disk")
    code = """
seen = []
sys.addaudithook(lambda event, args: seen.append(args) if event in ("socket.connect", "socket.getaddrinfo") else None)
from pengenuity import Memory
with Memory("fresh") as memory:
    memory.remember("quiet")
    assert memory.recall("quiet")
assert not seen, seen"""
    assert in_another_process(code).wait() == 0


@pytest.mark.parametrize(("held", "mode"), [("config.yaml", 0o700), ("thesis.txt", 0o755)])
def test_a_folder_that_was_made_for_the_store_becomes_private(held, mode):
    Path("data").mkdir()
    Path("data").chmod(0o755)
    Path("data", held).touch()
    Memory("data").close()
    assert Path("data").stat().st_mode & 0o777 == mode


def test_the_index_files_hold_no_spare_room_which_would_be_a_piece_of_the_heap():
    def saved():
        return [path.stat().st_size for path in Path("agent_data/chroma").glob("*/data_level0.bin")]

    for text in ("first", "second"):  # each opening writes the files anew
        with opened() as memory:
            memory.remember(text)
            assert (in_index(memory) > 0, memory.recall(text)[0].text) == (True, text)
        assert saved() == [0]
