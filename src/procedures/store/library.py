"""One namespace's procedures. Each is also a procedural memory, which is how it is searched, archived and erased."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, String, bindparam, func, select

from ...errors import ConflictError, NotFoundError, did_you_mean
from ...formats.inputs import runbook_key
from ...memory.records import Record, Source
from ...memory.store.store import Store
from ...memory.store.transaction import Prepared, Transaction
from ...memory.tables.records import records
from ...storage.lists import among
from ..routing import Route, fitting, route
from ..routing.index import letters, possible_anchors
from ..routing.matching import LONGEST_GOAL
from ..source.program import Program
from ..tables import procedures, recordings, wordings
from .figures import Account, Entry, Figures
from .procedure import PROCEDURE, Procedure, Version
from .recording import Arguments, Recording
from .rows import Rows, free_name, to_procedure

_SPACE = bindparam("space", type_=String)
_OF_RECORD = (records.c.namespace == procedures.c.namespace) & (records.c.id == procedures.c.id)
_STORED = select(procedures).where(procedures.c.namespace == _SPACE)
_STATUS = select(records.c.status).where(_OF_RECORD).scalar_subquery()
_ACTIVE = _STORED.where(_STATUS == "active")
_FITS = among(wordings.c.anchor, "anchors") & bindparam("letters", type_=String).like(wordings.c.pattern)
_WORDED = _ACTIVE.where(procedures.c.id.in_(select(wordings.c.id).where(wordings.c.namespace == _SPACE, _FITS)))
_NAMED = _ACTIVE.where(among(procedures.c.name, "names"))
_WITH_IDS = _ACTIVE.where(among(procedures.c.id, "ids"))
_BY_NAME = _ACTIVE.order_by(procedures.c.name)
_HOLDING_NAME = _STORED.where(procedures.c.name == bindparam("name"))
_OF_RUN = select(recordings.c.id).where(recordings.c.namespace == _SPACE, recordings.c.run == bindparam("run"))
_TESTED = _ACTIVE.where(procedures.c.id.in_(_OF_RUN))
_TEST_COUNT = select(func.count()).where(recordings.c.namespace == _SPACE, recordings.c.id == bindparam("id"))
_FOR_RUNBOOK = _ACTIVE.where(procedures.c.runbook == bindparam("runbook"))
_RETIRED = _STORED.where(procedures.c.is_retired)
_ARCHIVED = _STORED.where(_STATUS != "active").order_by(procedures.c.name)


class Library:
    def __init__(self, store: Store) -> None:
        self.store = store

    def all(self) -> list[Procedure]:
        return self._select(_BY_NAME)

    def archived(self) -> list[Procedure]:
        """Those whose memory is archived or forgotten. They are not run."""
        return self._select(_ARCHIVED)

    def retired(self) -> list[Procedure]:
        """Also the archived ones, since archiving lifts nothing."""
        return self._select(_RETIRED)

    def get(self, name: str) -> Procedure:
        """By its name or its id."""
        if found := self.named([name]) or self.with_ids([name, f"{PROCEDURE}-{name}"]):
            return found[0]
        hint = did_you_mean(name, (procedure.name for procedure in self.all()))
        raise NotFoundError(f"There is no procedure {name!r}.{hint} `pengenuity procedures` lists them.")

    def named(self, names: Iterable[str]) -> list[Procedure]:
        return self._select(_NAMED, names=list(names))

    def with_ids(self, ids: Sequence[str]) -> list[Procedure]:
        return sorted(self._select(_WITH_IDS, ids=ids), key=lambda procedure: ids.index(procedure.id))

    def holder_of(self, name: str) -> Procedure | None:
        """The one that has this name, even if its memory is archived or forgotten."""
        return next(iter(self._select(_HOLDING_NAME, name=name)), None)

    def for_runbook(self, text: str) -> Procedure | None:
        """Spacing aside. Of several, a trusted one comes first, and a retired one last."""
        found = self._select(_FOR_RUNBOOK, runbook=runbook_key(text))
        return min(found, key=lambda each: ("trusted", "draft", "retired").index(each.trust), default=None)

    def tested_by(self, run: str) -> list[Procedure]:
        return self._select(_TESTED, run=run)

    def worded_like(self, goal: str) -> list[Procedure]:
        """Those with an example that the goal may fit."""
        if len(goal) > LONGEST_GOAL:
            return []
        written = letters(goal)
        return self._select(_WORDED, letters=written, anchors=possible_anchors(written))

    def versions(self, id: str) -> list[Version]:
        with self.store.database.read() as connection:
            return self._rows(connection, id).versions()

    def tests(self, id: str) -> list[Recording]:
        with self.store.database.read() as connection:
            return self._rows(connection, id).recordings()

    def count_tests(self, id: str) -> int:
        with self.store.database.read() as connection:
            return connection.scalar(_TEST_COUNT, {"space": self.store.namespace, "id": id}) or 0

    def free_name(self, name: str, taken: Iterable[str] = ()) -> str:
        with self.store.database.read() as connection:
            return free_name(connection, self.store.namespace, name, taken)

    def figures(self, id: str) -> Figures:
        with self.store.database.read() as connection:
            return Account(connection, self.store.namespace).sums(id).get(id, Figures())

    def count(self, entry: Entry) -> None:
        with self.store.database.write() as connection:
            Account(connection, self.store.namespace).add(entry)

    def save(self, procedure: Procedure, reason: str, tests: Sequence[Recording] | None = None) -> Procedure:
        """Store a new procedure, or the next state of one that was read. `tests` replace those that it had."""
        with self.store.write() as transaction:
            transaction.take_turn()
            rows = self._rows(transaction.connection, procedure.id)
            stored = rows.procedure()
            is_free = free_name(transaction.connection, self.store.namespace, procedure.name) == procedure.name
            if procedure.revision != (stored.revision if stored else 0):
                raise ConflictError(f"{procedure.name} has been changed meanwhile. Open it again.")
            if not is_free and not (stored and stored.name == procedure.name):
                raise ConflictError(f"Another procedure is called {procedure.name}.")
            rows.put_next(procedure, stored, reason)
            if stored and stored.retired and not procedure.retired:
                rows.drop_earlier_grants()  # the person vouched for this version, and not for the one that was wrong
            if tests is not None:
                rows.put_recordings(tests)
            remember(transaction, procedure, reason, tests or ())
        return procedure

    @contextmanager
    def changing(self, id: str) -> Iterator[Procedure]:
        """The procedure as it stands, to change anything but its source. No other writer comes between."""
        with self.store.write() as transaction:
            transaction.take_turn()
            rows = self._rows(transaction.connection, id)
            if (stored := rows.procedure()) is None:
                raise NotFoundError(f"There is no procedure {id!r}.")
            procedure = stored.model_copy(deep=True)
            yield procedure
            rows.put_next(procedure, stored, "")
            if procedure.retired and not stored.retired:
                transaction.change(id, None, explicit=True)  # or cleanup would lift the retirement

    def _rows(self, connection: Connection, id: str) -> Rows:
        return Rows(connection, self.store.namespace, id)

    def _select(self, query: Select[Any], **values: object) -> list[Procedure]:
        with self.store.database.read() as connection:
            return [to_procedure(row) for row in connection.execute(query, {"space": self.store.namespace, **values})]


def best_route(
    goal: str, candidates: Sequence[Procedure], now: datetime, can_run: Callable[[Procedure], bool]
) -> tuple[Procedure, Arguments] | None:
    """A traced procedure gives way to a written one that knows the wording, and a draft to a trusted one."""
    usable = [each for each in candidates if each.trust != "retired" and can_run(each)]
    routes = [(each, found) for each in usable if (found := _route_as(each, goal, [each.program], now))]
    routes = [pair for pair in routes if pair[0].author != "tracer"] or routes
    routes = [pair for pair in routes if pair[0].trust == "trusted"] or routes
    if len(routes) != 1:
        return None
    procedure, found = routes[0]
    by_people = (each.program for each in candidates if each.author == "person")
    if procedure.author == "tracer" and procedure.acts and any(fitting(goal, each, now) for each in by_people):
        return None  # a trace lacks the checks that a person wrote, so it does not stand in for their program
    rivals = (each.program for each in usable if (each.author, each.trust) == (procedure.author, procedure.trust))
    if len(usable) > 1 and not _route_as(procedure, goal, rivals, now):  # one of them reads it in several ways
        return None
    return procedure, found.program.to_json(found.args)


def _route_as(procedure: Procedure, goal: str, programs: Iterable[Program], now: datetime) -> Route | None:
    return route(goal, programs, now, written=procedure.written_at.astimezone(now.tzinfo).date(), acts=procedure.acts)


def remember(
    transaction: Transaction, procedure: Procedure, reason: str, tests: Sequence[Recording], *, revives: bool = True
) -> None:
    """Keep its memory record in step."""
    program = procedure.program
    text = "\n".join([program.description, *(example.goal for example in program.examples)])
    fields = {"text": text, "details": {"name": program.name, "prerequisites": sorted(program.calls)}}
    # What a person took the trouble to write or show is not cleaned up.
    is_a_persons = procedure.author == "person" or bool(procedure.runbook)
    if known := transaction.get(procedure.id):
        explicit = known.explicit or is_a_persons or bool(procedure.retired)
        transaction.change(
            procedure.id, reason, **fields, status="active" if revives else known.status, explicit=explicit
        )
        return
    labels = {"id": procedure.id, "kind": "procedural", "type": PROCEDURE, "origin": "agent", "importance": 0.7}
    explicit = is_a_persons or any(test.is_taught or test.labels for test in tests)
    sources = [Source(run=test.run) for test in tests if not test.labels]
    record = Record.model_validate(labels | fields | {"explicit": explicit, "sources": sources})
    transaction.put([Prepared(record, None)])
