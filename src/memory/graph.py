"""The concept graph: typed links between memories, and entities that memories mention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, select

from ..errors import InputError
from ..settings.secrets import redact
from .language.words import mentions, name_term, possible_names, terms
from .records import ENTITY, Record, make_record
from .store.rows import aliases_of, is_live
from .store.store import Store
from .tables.records import links, records
from .writing import cleaned

_LONGEST_PATH = 6
_MOST_VISITED = 2000
_MOST_NEIGHBOURS = 1_000_000
_THE_USER = {name_term("user"), name_term("the user")}  # the subject of the whole profile, which relates nothing
_READ = 1000  # characters of a memory that are searched for entities


@dataclass(frozen=True)
class Neighbour:
    type: str
    direction: Literal["out", "in"]
    memory: Record


def entity(store: Store, name: str, aliases: Sequence[str] = (), text: str | None = None) -> Record:
    """A draft of the entity with this name or alias, with more aliases."""
    if not isinstance(name, str) or name_term(cleaned({"title": name})["title"]) == "=":
        raise InputError(f"An entity's name needs a letter or a digit: {name!r:.60}.")
    name = redact(name)
    known = find_entity(store, name)
    fields = dict(known) if known else {"title": name, "text": name, "type": ENTITY, "layer": "long"}
    names = list(dict.fromkeys([*(aliases_of(known) if known else ()), *aliases]))
    details = (known.details if known else {}) | {"aliases": names}
    return make_record(fields | cleaned({"details": details} | ({"text": text} if text else {})))


def find_entity(store: Store, name: str) -> Record | None:
    return next(iter(_holding(store, [name_term(name)], 50, records.c.type == ENTITY)), None)


def resolve(store: Store, id_or_name: str) -> Record:
    return store.get(id_or_name) or find_entity(store, str(id_or_name)) or store.require(id_or_name)


def link(store: Store, source: str, target: str, type: str) -> None:
    if not (isinstance(type, str) and type.strip() and type.isprintable() and len(type) <= 100):
        raise InputError(f"A link's type is 1 to 100 printable characters, not {type!r:.60}.")
    ends = resolve(store, source).id, resolve(store, target).id
    if ends[0] == ends[1]:
        raise InputError("A memory cannot be linked to itself.")
    with store.write() as transaction:
        transaction.link(*ends, type)


def neighbours(store: Store, record: Record, limit: int = 50) -> list[Neighbour]:
    if not (isinstance(limit, int) and 0 <= limit <= _MOST_NEIGHBOURS):
        raise InputError(f"The limit is a number from 0 to {_MOST_NEIGHBOURS:,}, not {limit!r:.60}.")
    found: dict[tuple[str, str], Neighbour] = {}
    for neighbour in (*_linked(store, record.id, limit), *_mentioned(store, record, limit)):
        if neighbour.memory.id != record.id and neighbour.memory.status != "forgotten":
            found.setdefault((neighbour.memory.id, neighbour.type), neighbour)
    return list(found.values())[:limit]


def path(store: Store, start: Record, end: Record) -> list[Neighbour] | None:
    """The fewest steps from `start` to `end`, or None if they are not connected nearby."""
    routes: dict[str, list[Neighbour]] = {start.id: []}
    frontier = [start]
    for record in frontier:  # grows as it is walked
        if end.id in routes or len(routes) > _MOST_VISITED or len(routes[record.id]) >= _LONGEST_PATH:
            break
        for step in neighbours(store, record, 200):
            if step.memory.id not in routes:
                routes[step.memory.id] = [*routes[record.id], step]
                frontier.append(step.memory)
    return routes.get(end.id)


def _linked(store: Store, id: str, limit: int) -> Iterator[Neighbour]:
    directions: dict[Literal["out", "in"], tuple[str, str]] = {"out": ("source", "target"), "in": ("target", "source")}
    for direction, (here, there) in directions.items():
        query = select(links.c.type, links.c[there]).where(links.c.namespace == store.namespace, links.c[here] == id)
        with store.database.read() as connection:
            rows = connection.execute(query.limit(limit)).all()
        others = store.get_many([other for _, other in rows])
        yield from (Neighbour(type, direction, others[other]) for type, other in rows if other in others)


def _mentioned(store: Store, record: Record, limit: int) -> Iterator[Neighbour]:
    """Mentions are read from the keyword index, so they need no upkeep and hold for memories of any age."""
    with store.database.read() as connection:
        names = store.keywords().counts(connection, set(possible_names(record.text[:_READ])) - _THE_USER)
    for name in names:
        yield from (Neighbour("mentions", "out", other) for other in _holding(store, [name], 5))
    for name in filter(None, (record.title, *aliases_of(record))):
        holders = _holding(store, terms(name), limit) if terms(name) else []
        yield from (Neighbour("mentions", "in", other) for other in holders if mentions(other.text, name))


def _holding(store: Store, wanted: Sequence[str], limit: int, *where: ColumnElement[bool]) -> list[Record]:
    with store.database.read() as connection:
        keys = store.keywords().holders(connection, wanted, limit)
    return store.at_keys(keys, is_live(), *where)
