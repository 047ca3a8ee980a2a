import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect

from pengenuity import Memory, StorageError
from pengenuity.memory.internals import store_of
from pengenuity.storage.schema import FORMAT
from tests.support.embeddings import WordEmbeddings
from tests.support.services import new_database
from tests.test_compatibility import is_whole, lines

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPEN = "import sys, pengenuity; pengenuity.Memory('old', embeddings='none').close(); print('alembic' in sys.modules)"

_SPY = "import os, pengenuity.upgrades.formats as m; real = m.upgrade_store;"
TELLING = _SPY + "m.upgrade_store = lambda *given: (print('migrated'), real(*given));"
DYING = (
    _SPY
    + "m.upgrade_store = lambda c, f: (real(c, f), c.exec_driver_sql('DROP TABLE links'), os.kill(os.getpid(), 9));"
)


@pytest.fixture
def old():
    return shutil.copytree(FIXTURES / "format_1", Path("old"))


def schema(directory, url=None):
    with Memory(directory, embeddings="none", database_url=url) as memory:
        found = inspect(store_of(memory).database.engine)
        return {
            table: (
                {c["name"]: (str(c["type"]), c["nullable"], c["default"]) for c in found.get_columns(table)},
                found.get_pk_constraint(table)["constrained_columns"],
                {index["name"]: (index["column_names"], index["unique"]) for index in found.get_indexes(table)},
                sorted(unique["column_names"] for unique in found.get_unique_constraints(table)),
            )
            for table in found.get_table_names()
            if "-" not in table  # pgvector's collections
        }


def migrations_by_two_processes():
    both = [subprocess.Popen([sys.executable, "-c", TELLING + OPEN], stdout=subprocess.PIPE) for _ in range(2)]
    output = b"".join(process.communicate()[0] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    return output.count(b"migrated")


def format_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return int(connection.execute("SELECT value FROM properties WHERE name = 'format'").fetchone()[0])


def contents(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage").fetchall()
        return {sql: connection.execute(f"SELECT * FROM {name}").fetchall() for name, sql in tables}


def test_a_migrated_store_has_the_schema_of_a_new_one(old):
    assert schema(old) == schema("new")


def test_the_copy_from_before_a_migration_is_whole_until_something_is_purged(old):
    with Memory(old, embeddings=WordEmbeddings()) as memory:
        assert (format_of(old / "memory.db"), format_of(old / "memory.format-1.db")) == (FORMAT, 1)
        Path("restored").mkdir()
        shutil.copy(old / "memory.format-1.db", "restored/memory.db")
        memory.forget(memory.recall("Bobby keeps the key")[0].id, purge=True)
        assert not list(old.glob("memory.format-*"))
    with Memory("restored", embeddings=WordEmbeddings()) as memory:
        assert memory.recall("Bobby keeps the key")[0].text == "Bobby keeps the key"


def test_of_two_processes_one_migrates_and_the_next_does_not_load_alembic(old):
    assert migrations_by_two_processes() == 1
    assert format_of(old / "memory.format-1.db") == 1
    assert subprocess.check_output([sys.executable, "-c", OPEN], text=True) == "False\n"


def test_a_new_store_does_not_load_alembic():
    assert subprocess.check_output([sys.executable, "-c", OPEN], text=True) == "False\n"


def test_a_migration_that_is_killed_leaves_the_old_format_whole(old):
    before = contents(old / "memory.db")
    assert subprocess.run([sys.executable, "-c", DYING + OPEN]).returncode == -9
    assert contents(old / "memory.db") == before
    assert schema(old) == schema("new")


def test_a_newer_format_is_refused_and_left_alone(old):
    with closing(sqlite3.connect(old / "memory.db")) as connection, connection:
        connection.execute("UPDATE properties SET value = ? WHERE name = 'format'", (str(FORMAT + 1),))
    with pytest.raises(StorageError, match=f"format {FORMAT + 1}.*Upgrade"):
        Memory(old)
    assert format_of(old / "memory.db") == FORMAT + 1


@pytest.fixture
def old_postgres():
    """What release 0.1.0 stored after importing the format 1 export, as pg_dump wrote it."""
    import psycopg

    url = new_database()
    with psycopg.connect(url) as connection:
        connection.execute((FIXTURES / "format_1_postgres.sql").read_text(encoding="utf-8"))
    return url


@pytest.mark.services
def test_a_format_1_store_on_postgres_opens_whole(old_postgres):
    with Memory("old", embeddings=WordEmbeddings(), database_url=old_postgres) as memory:
        memory.export("now.jsonl")
        assert is_whole(lines("now.jsonl"), lines(FIXTURES / "format_1/export.jsonl"))
        assert [hit.text for hit in memory.semantic.recall("Ann", all_words=True)] == ["Ann moved to Rome"]
        assert memory.in_namespace("other").recall("東京")[0].metadata == {"deep": [1, None]}
        assert memory.stats().vector_index.mode == "Online"
        memory.remember("Ann moved to Bern")
        assert [hit.text for hit in memory.semantic.recall("Ann", all_words=True)] == ["Ann moved to Bern"]


@pytest.mark.services
def test_postgres_is_migrated_whole_after_a_kill_and_by_two_processes(old_postgres, monkeypatch):
    monkeypatch.setenv("AGENT_DATABASE_URL", old_postgres)
    assert subprocess.run([sys.executable, "-c", DYING + OPEN]).returncode == -9
    assert migrations_by_two_processes() == 1
    assert schema("old", old_postgres) == schema("new", new_database())


@pytest.mark.parametrize("is_exported", [False, True])
def test_the_message_of_a_fact_that_ended_in_format_1_is_outdated(old, is_exported):
    exported = lines(old / "export.jsonl")
    records = [line["memory"] for line in exported if "memory" in line]
    fact = next(record["id"] for record in records if record["details"].get("valid_until"))
    message = next(record for record in records if record["kind"] == "episodic")
    with closing(sqlite3.connect(old / "memory.db")) as connection, connection:
        link = "INSERT INTO links (namespace, source, target, type) VALUES ('default', ?, ?, 'source')"
        connection.execute(link, (fact, message["id"]))
    exported.append({"links": {"source": fact, "target": message["id"], "type": "source"}})
    Path("old.jsonl").write_text("\n".join(map(json.dumps, exported)))
    with Memory("new" if is_exported else old, embeddings=WordEmbeddings()) as memory:
        if is_exported:
            memory.import_("old.jsonl")
        assert "outdated" in next(hit for hit in memory.recall(message["text"]) if hit.id == message["id"]).reasons
        memory.forget(message["id"])
        assert message["id"] not in [hit.id for hit in memory.recall(message["text"])]
