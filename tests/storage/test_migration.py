import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect

from pengenuity import Memory, StorageError
from pengenuity.memory.handle import store_of
from pengenuity.storage.schema import FORMAT
from tests.support.embeddings import WordEmbeddings

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPEN = "import sys, pengenuity; pengenuity.Memory('old', embeddings='none').close(); print('alembic' in sys.modules)"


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
        }


def format_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return int(connection.execute("SELECT value FROM properties WHERE name = 'format'").fetchone()[0])


def contents(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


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
    count = (
        "import pengenuity.storage.migration as m; real = m.migrate; m.migrate = lambda *a: (print('did'), real(*a));"
    )
    both = [subprocess.Popen([sys.executable, "-c", count + OPEN], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert "".join(process.communicate()[0] for process in both).count("did") == 1
    assert [process.returncode for process in both] == [0, 0]
    assert format_of(old / "memory.format-1.db") == 1
    assert subprocess.check_output([sys.executable, "-c", OPEN], text=True) == "False\n"


def test_a_new_store_does_not_load_alembic():
    assert subprocess.check_output([sys.executable, "-c", OPEN], text=True) == "False\n"


def test_a_migration_that_is_killed_leaves_the_old_format_whole(old):
    before = contents(old / "memory.db")
    dying = (
        "import os, pengenuity.storage.migration as m; real = m.migrate;"
        "m.migrate = lambda c, f: (real(c, f), c.exec_driver_sql('DROP TABLE links'), os.kill(os.getpid(), 9));"
    )
    assert subprocess.run([sys.executable, "-c", dying + OPEN]).returncode == -9
    assert contents(old / "memory.db") == before
    assert schema(old) == schema("new")


def test_a_newer_format_is_refused_and_left_alone(old):
    with closing(sqlite3.connect(old / "memory.db")) as connection, connection:
        connection.execute("UPDATE properties SET value = ? WHERE name = 'format'", (str(FORMAT + 1),))
    with pytest.raises(StorageError, match=f"format {FORMAT + 1}.*Upgrade"):
        Memory(old)
    assert format_of(old / "memory.db") == FORMAT + 1
