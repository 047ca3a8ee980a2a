"""Runs that a model solved alone. Each is a procedural memory until a program is written from it, or it fades."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from ...formats.text import digest
from ...memory.recall import Search, rank
from ...memory.records import SOLVED_RUN, Hit, Record, Source
from ...memory.store.store import Store
from ...memory.store.transaction import Prepared
from ...memory.tables.records import records
from .procedure import PROCEDURE
from .recording import LARGEST, Recording
from .rows import Rows

_EITHER = (records.c.type.in_((PROCEDURE, SOLVED_RUN)),)
_LONGEST_GOAL = 2000
_NEAREST = 12
_FEW = 100  # scoring so many costs less than asking the indexes for the best
_WORTH_OFFERING = 0.2  # the least relevance: an offer costs a few tokens, and a missed one a whole run
ALIKE = 0.45


class SolvedRun(BaseModel):
    id: str
    goal: str
    tools: list[str]
    """In the order of their first calls."""
    side_effects: list[str]
    confirmed: bool
    declined: bool
    """A model has seen such a run, and wrote nothing that passed."""
    relevance: float

    @property
    def is_alike(self) -> bool:
        return self.relevance >= ALIKE

    def went_like(self, recording: Recording) -> bool:
        return self.uses(*_tools_of(recording))

    def uses(self, tools: list[str], side_effects: list[str]) -> bool:
        """The same changes, from the same reads. Beside changes, one of the two may have read more."""
        ours, theirs = set(self.tools), set(tools)
        read_alike = ours == theirs or (bool(side_effects) and (ours < theirs or theirs < ours))
        return self.side_effects == side_effects and read_alike and self.is_alike


def nearest(store: Store, goal: str) -> list[Hit]:
    """The records of the procedures and solved runs that resemble a goal, the nearest first."""
    keys = frozenset(key for type in (PROCEDURE, SOLVED_RUN) for key in store.keys_of("procedural", type, _FEW + 1))
    if not keys:
        return []
    search = Search.of(
        goal[:_LONGEST_GOAL],
        k=_NEAREST,
        kind="procedural",
        where=_EITHER,
        min_relevance=_WORTH_OFFERING,
        keys=keys if len(keys) <= _FEW else None,
    )
    return rank(store, search)


def solved_among(hits: Iterable[Record]) -> list[SolvedRun]:
    found = []
    for hit in (hit for hit in hits if hit.type == SOLVED_RUN):
        with suppress(ValidationError):  # then it is a user's own note of that type
            known = {"id": hit.id, "goal": hit.text, "relevance": hit.relevance if isinstance(hit, Hit) else 1}
            found.append(SolvedRun.model_validate(hit.details | known))
    return found


def _record_id(run: str) -> str:
    return f"{SOLVED_RUN}-{digest(run, length=10)}"


class SolvedRuns:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[SolvedRun]:
        kept = (records.c.kind == "procedural", records.c.type == SOLVED_RUN, records.c.status == "active")
        return solved_among(self._store.find(*kept))

    def current(self, found: Sequence[SolvedRun]) -> list[SolvedRun]:
        """Those of an earlier search that are left, as they now stand."""
        stored = self._store.get_many([each.id for each in found]).values()
        left = {each.id: each for each in solved_among(record for record in stored if record.status == "active")}
        return [left[each.id].model_copy(update={"relevance": each.relevance}) for each in found if each.id in left]

    def recordings(self, ids: Iterable[str]) -> list[Recording]:
        with self._store.database.read() as connection:
            return [run for id in ids for run in Rows(connection, self._store.namespace, id).recordings()]

    def keep(self, recording: Recording, *, declined: bool = False, instead_of: Sequence[SolvedRun] = ()) -> None:
        if len(recording.goal) > _LONGEST_GOAL or len(recording.model_dump_json()) > LARGEST:
            return
        tools, side_effects = _tools_of(recording)
        details = {"tools": tools, "side_effects": side_effects, "confirmed": recording.confirmed, "declined": declined}
        labels = {"id": _record_id(recording.run), "kind": "procedural", "type": SOLVED_RUN, "origin": "agent"}
        record = Record.model_validate(
            labels | {"text": recording.goal, "details": details, "sources": [Source(run=recording.run)]}
        )
        with self._store.write(durable=False) as transaction:
            rows = Rows(transaction.connection, self._store.namespace, record.id)
            for kept in rows.recordings():  # a verdict may come after a document has changed
                recording.documents = kept.documents
            transaction.delete(each.id for each in instead_of)
            transaction.put([Prepared(record, None)], reason=None)
            rows.put_recordings([recording])

    def decline(self, runs: Iterable[str]) -> None:
        with self._store.write() as transaction:
            for record in transaction.get_many(map(_record_id, runs)).values():
                transaction.change(record.id, None, details=record.details | {"declined": True})

    def drop(self, runs: Iterable[str]) -> None:
        with self._store.write() as transaction:
            transaction.delete(map(_record_id, runs))


def _tools_of(recording: Recording) -> tuple[list[str], list[str]]:
    worked = dict.fromkeys(call.tool for call in recording.calls if call.ok)
    return list(worked), sorted({call.tool for call in recording.side_effects})
