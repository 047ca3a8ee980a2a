"""Runs the statements that every goal and recall repeats.

SQLAlchemy takes longer to run a statement than SQLite does. So here it only compiles them, once, and the driver runs
them. Give these functions statements that are kept: one that is built anew is compiled anew.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, TypeAlias, cast
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Row
from sqlalchemy.sql.compiler import SQLCompiler

AnyRow: TypeAlias = Row[*tuple[Any, ...]]
Values: TypeAlias = Mapping[str, Any]
Conversions: TypeAlias = list[tuple[int, Callable[[Any], Any]]]

_compiled: WeakKeyDictionary[Any, dict[tuple[str, ...], "_Compiled"]] = WeakKeyDictionary()


def fetch(connection: Connection, statement: Any, values: Values) -> Sequence[AnyRow]:
    """The rows of a query, or those that a change returns."""
    if connection.dialect.name != "sqlite":
        return connection.execute(statement, values).all()
    compiled = _compile(statement, connection.dialect, values)
    return compiled.rows(sqlite_of(connection).execute(compiled.sql, compiled.parameters(values)).fetchall())


def fetch_value(connection: Connection, statement: Any, values: Values) -> Any:
    """The first value of the first row, or None."""
    rows = fetch(connection, statement, values)
    return rows[0][0] if rows else None


def execute(connection: Connection, statement: Any, *each: Values) -> None:
    """Make a change once for each set of values. They all have the same names."""
    if each and connection.dialect.name != "sqlite":
        connection.execute(statement, each)
    elif each:
        compiled = _compile(statement, connection.dialect, each[0])
        sqlite_of(connection).executemany(compiled.sql, map(compiled.parameters, each))


def sqlite_of(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _compile(statement: Any, dialect: Dialect, values: Values) -> "_Compiled":
    """The names of the values say which columns an INSERT or an UPDATE sets."""
    forms, names = _compiled.get(statement) or _compiled.setdefault(statement, {}), tuple(values)
    return forms.get(names) or forms.setdefault(names, _Compiled(statement, dialect, names))


class _Compiled:
    def __init__(self, statement: Any, dialect: Dialect, given: Sequence[str]) -> None:
        compiled: SQLCompiler = statement.compile(dialect=dialect, column_keys=list(given))
        expanded = compiled.construct_expanded_state(dict.fromkeys(given))  # spells out each fixed `IN (...)`
        self.sql, self._names = expanded.statement, expanded.positiontup or ()
        defaults = {column.key: cast(Any, column.default).arg for column in compiled.insert_prefetch}
        self._fixed = {**expanded.parameters, **defaults}
        binds = [(place, compiled.binds[name]) for place, name in enumerate(self._names) if name in compiled.binds]
        self._computed = [(place, bind.callable) for place, bind in binds if bind.callable]
        writers = ((place, bind.type.dialect_impl(dialect).bind_processor(dialect)) for place, bind in binds)
        self._writers: Conversions = [(place, write) for place, write in writers if write]
        columns = copy(statement).exported_columns  # else statements made from this one would inherit them
        readers = (column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns)
        self._readers: Conversions = [(place, read) for place, read in enumerate(readers) if read]
        self._row: Any = cast(Any, namedtuple)("Row", columns.keys(), rename=True)

    def parameters(self, values: Values) -> list[Any]:
        listed = [values[name] if name in values else self._fixed[name] for name in self._names]
        for place, compute in self._computed:
            listed[place] = compute()
        return _converted(listed, self._writers)

    def rows(self, fetched: list[Any]) -> list[AnyRow]:
        converted = (_converted(list(row), self._readers) for row in fetched) if self._readers else fetched
        return list(map(self._row._make, converted))


def _converted(values: list[Any], conversions: Conversions) -> list[Any]:
    for place, convert in conversions:
        values[place] = convert(values[place])
    return values
