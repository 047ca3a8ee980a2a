"""Metadata filters, in the syntax that LangGraph's stores and Chroma share."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, select

from ..errors import InputError, did_you_mean
from ..memory.store.store import Store
from ..memory.tables.records import records

Filter = Mapping[str, Any] | Callable[[dict[str, Any]], bool]
Test = Callable[[Any], bool]

_MAX_DEPTH = 50
_PLAIN = re.compile(r"[\w -]+", re.ASCII)


def matching_keys(store: Store, filter: Filter, *where: ColumnElement[bool]) -> list[int]:
    """The keys of the records that meet `where` and whose metadata passes `filter`, oldest first."""
    if not callable(filter) and not isinstance(filter, Mapping):
        raise InputError(f'A filter is a dict such as {{"topic": "pumps"}}, not {filter!r:.60}.')
    passes = filter if callable(filter) else _test_for(filter, 0)
    query = select(records.c.key, records.c.metadata).where(records.c.namespace == store.namespace, *where)
    with store.database.read() as connection:
        rows = connection.execute(query.where(*_shortcuts(store, filter)))
        return sorted(key for key, metadata in rows if passes(metadata))


def _shortcuts(store: Store, filter: Filter) -> Iterator[ColumnElement[bool]]:
    """Conditions that every match meets and that SQL checks much faster than Python."""
    # PostgreSQL refuses to look inside a JSON value that holds a NUL anywhere.
    if isinstance(filter, Mapping) and store.database.is_sqlite:
        for name, wanted in filter.items():
            if isinstance(wanted, str) and _PLAIN.fullmatch(name) and _PLAIN.fullmatch(wanted):
                yield records.c.metadata[name].as_string() == wanted


def _test_for(wanted: Any, depth: int) -> Test:
    if depth > _MAX_DEPTH:
        raise InputError(f"The filter is nested more than {_MAX_DEPTH} deep.")
    if isinstance(wanted, Mapping):
        tests = [_clause(name, operand, depth + 1) for name, operand in wanted.items()] or [_is_object]
        return lambda value: all(test(value) for test in tests)
    if isinstance(wanted, list | tuple):
        tests = [_test_for(item, depth + 1) for item in wanted]
        return lambda value: (
            isinstance(value, list) and len(value) == len(tests) and all(map(operator.call, tests, value))
        )
    return partial(operator.eq, wanted)


def _clause(name: str, operand: Any, depth: int) -> Test:
    if not isinstance(name, str):
        raise InputError(f"The names in a filter are strings, not {name!r:.60}.")
    if not name.startswith("$"):
        test = _test_for(operand, depth)
        return lambda value: _is_object(value) and test(value.get(name))
    if name in ("$and", "$or", "$in", "$nin") and not isinstance(operand, list | tuple):
        raise InputError(f"{name} in a filter takes a list, not {operand!r:.60}.")
    if name in ("$and", "$or"):
        tests, combine = [_test_for(part, depth) for part in operand], all if name == "$and" else any
        return lambda value: combine(test(value) for test in tests)
    if name not in _OPERATORS:
        known = [*_OPERATORS, "$and", "$or"]
        raise InputError(f"A filter has no operator {name!r}.{did_you_mean(name, known)} It has {', '.join(known)}.")
    return lambda value: _OPERATORS[name](value, operand)


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _ordered(compare: Callable[[Any, Any], bool], value: Any, bound: Any) -> bool:
    """Numbers compare as numbers, also in strings; other strings, such as ISO dates, as text; the rest never."""
    if isinstance(value, int | float) and isinstance(bound, int | float):
        return compare(value, bound)
    try:
        return compare(float(value), float(bound))
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, str) and isinstance(bound, str) and compare(value, bound)


def _contains(value: Any, item: Any) -> bool:
    return isinstance(value, list) and item in value


_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": partial(_ordered, operator.gt),
    "$gte": partial(_ordered, operator.ge),
    "$lt": partial(_ordered, operator.lt),
    "$lte": partial(_ordered, operator.le),
    "$in": lambda value, options: value in options,
    "$nin": lambda value, options: value not in options,
    "$contains": _contains,
    "$not_contains": lambda value, item: not _contains(value, item),
}
