"""Statements that the driver runs must behave as they would under SQLAlchemy."""

from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import JSON, Boolean, Column, Integer, MetaData, Table, Text, bindparam, create_engine

from pengenuity.memory.handle import store_of
from pengenuity.memory.store.rows import is_live
from pengenuity.memory.tables.records import records
from pengenuity.storage.lists import among
from pengenuity.storage.schema import Moment
from pengenuity.storage.statements import execute, fetch, fetch_value, sqlite_of

notes = Table(
    "notes",
    MetaData(),
    Column("key", Integer, primary_key=True),
    Column("text", Text),
    Column("at", Moment),
    Column("data", JSON),
    Column("pinned", Boolean, nullable=False, default=True),
)
ADD = notes.insert()
CHANGE = notes.update().where(among(notes.c.key, "keys")).returning(notes.c.key, notes.c.pinned, notes.c.at)
READ = notes.select().where(notes.c.key.not_in([2, 4]), notes.c.at >= bindparam("since")).limit(bindparam("most"))

texts = st.text(st.characters(codec="utf-8"))
moments = st.datetimes(timezones=st.just(UTC))
data = st.recursive(st.none() | st.booleans() | st.integers() | texts, lambda inner: st.dictionaries(texts, inner))
rows = st.lists(st.fixed_dictionaries({"text": st.none() | texts, "at": moments, "data": data}), min_size=1)


@pytest.fixture
def connection():
    with create_engine("sqlite://").connect() as opened:
        notes.create(opened)
        yield opened


@given(rows, st.sets(st.integers(1, 6)), moments, st.integers(0, 9))
def test_the_same_rows_are_written_and_read(connection, added, keys, since, most):
    def outcome(write, read):
        connection.execute(notes.delete())
        write(added)
        changed = read(CHANGE, {"keys": keys, "pinned": False})
        return [[row._asdict() for row in found] for found in (changed, read(READ, {"since": since, "most": most}))]

    ours = outcome(lambda each: execute(connection, ADD, *each), lambda *query: fetch(connection, *query))
    assert ours == outcome(lambda each: connection.execute(ADD, each), lambda *query: connection.execute(*query).all())


def test_a_computed_value_is_computed_each_time(connection):
    execute(connection, ADD, {"text": "A statement that has run is the start of another"})
    years = (datetime(year, 1, 1, tzinfo=UTC) for year in count(2030))
    adding = ADD.values(at=bindparam("now", callable_=lambda: next(years))).returning(notes.c.at)
    first, second = (fetch_value(connection, adding, {}).year for _ in range(2))
    assert second == first + 1


def test_sqlite_plans_a_query_for_live_records_once(memory):
    live, asked = records.select().where(records.c.namespace == "default", is_live()), []
    with store_of(memory).database.read() as connection:
        sqlite_of(connection).set_authorizer(lambda *what: asked.append(what) or 0)  # it is asked while planning
        fetch(connection, live, {})
        at_first = len(asked)
        fetch(connection, live, {})
    assert len(asked) == at_first > 0
