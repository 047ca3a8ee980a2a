"""Procedures in procedural memory, and how each run's outcome changes them."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, bindparam, select

from ...errors import NotFoundError
from ...memory.recall import RELEVANT, Search, rank
from ...memory.records import Record, Source
from ...memory.store.store import Store
from ...memory.store.transaction import Prepared, Transaction
from ...memory.tables.records import records
from ...text import digest, shorten
from .experience import Experience
from .procedure import Procedure
from .replay import Replay
from .wording import without_values

logger = logging.getLogger(__name__)

PROCEDURE = "procedure"
_STANDING = (records.c.kind == "procedural", records.c.type == PROCEDURE, records.c.status == "active")
_NEWEST = (
    select(records.c.id)
    .where(records.c.namespace == bindparam("space"), *_STANDING)
    .order_by(records.c.key.desc())
    .limit(bindparam("count"))
)
_READ_WHOLE = 100  # with more procedures than this, recall picks those to look at
_MOST_FAILURE_POINTS = 20
_MOST_SOURCES = 20


class Library:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Procedure]:
        return _parsed(self._store.find(*_STANDING))

    def get(self, id: str) -> Procedure:
        if found := _parsed(self._store.find(*_STANDING, records.c.id.in_([id, f"{PROCEDURE}-{id}"]))):
            return found[0]
        raise NotFoundError(f"There is no procedure {id!r}. `pengenuity procedures` lists them.")

    def near(self, goal: str) -> list[Procedure]:
        """Those that might fit a goal."""
        return _parsed(list(self._store.get_many(self._near_ids(goal)).values()))

    def similar(self, goal: str, k: int) -> list[Procedure]:
        """By what the goal asks, whatever its values."""
        if not self._store.has("procedural", PROCEDURE):
            return []
        search = Search.of(without_values(goal), k=k, kind="procedural", type=PROCEDURE, min_relevance=RELEVANT)
        return _parsed([*rank(self._store, search)])

    def add(self, traced: Procedure, experience: Experience) -> Procedure:
        """Take in what a run did: as a new procedure, or as more evidence for a known one."""
        [wording], nearby = traced.wordings, self._near_ids(experience.goal)
        with self._store.write() as transaction:
            # Read again in turn, and with the newest: another run may have just found the same procedure.
            transaction.take_turn()
            stored = transaction.get_many({*nearby, *self._newest_ids(transaction.connection, 20)})
            narrowed = (known.narrowed_by(traced) for known in _parsed(list(stored.values())))
            procedure = next(filter(None, narrowed), traced)
            if procedure.retired and not experience.confirmed:
                return procedure
            if procedure is traced:
                procedure.unaided = experience.cost if experience.cost.model_calls else None
            elif experience.confirmed and any(w.confirmed and w.example != wording.example for w in procedure.wordings):
                procedure.doubt = None
            procedure.doubt = procedure.doubt and traced.doubt
            own = procedure.wording_like(wording)
            if experience.confirmed:
                own.confirmed, own.refuted, procedure.retired = True, False, False
            else:
                mark = digest(*wording.example or [experience.run_id], length=8)
                own.agreeing = list(dict.fromkeys([*own.agreeing, mark]))[-20:]
            if not experience.is_feedback:
                _count(procedure, experience, succeeded=True)
            self._save(transaction, procedure, experience, "learned from a run")
        return procedure

    def replayed(self, replay: Replay, experience: Experience) -> Procedure | None:
        """Record how a replay went."""

        def record(procedure: Procedure) -> None:
            if experience.replay_stopped:
                point = shorten(f"step {experience.replayed_calls + 1}: {experience.replay_stopped}", 150)
                points = procedure.failure_points | {point: procedure.failure_points.get(point, 0) + 1}
                procedure.failure_points = dict(list(points.items())[-_MOST_FAILURE_POINTS:])
            elif experience.verdict:
                own = procedure.wording_like(replay.wording)
                own.confirmed, own.refuted = experience.confirmed, experience.refuted
            if not experience.is_feedback:
                procedure.replays += 1
                _count(procedure, experience, succeeded=not (experience.replay_stopped or experience.refuted))

        return self._change(replay.procedure.id, experience, "replayed", record)

    def refute(self, traced: Procedure, experience: Experience) -> None:
        """A run that went the way of a candidate got a wrong answer."""
        for known in self.near(experience.goal):
            if known.narrowed_by(traced) and any(
                w.is_like(traced.wordings[0]) and not w.confirmed for w in known.wordings
            ):

                def record(procedure: Procedure) -> None:
                    procedure.wording_like(traced.wordings[0]).refuted = True

                self._change(known.id, experience, "its answer failed a check", record)

    def retire(self, id: str, experience: Experience) -> Procedure | None:
        def record(procedure: Procedure) -> None:
            procedure.retired, procedure.successes = True, max(0, procedure.successes - 1)

        return self._change(id, experience, "retired after bad feedback", record)

    def _near_ids(self, goal: str) -> Sequence[str]:
        with self._store.database.read() as connection:
            ids = self._newest_ids(connection, _READ_WHOLE + 1)
        return ids if len(ids) <= _READ_WHOLE else [procedure.id for procedure in self.similar(goal, 30)]

    def _newest_ids(self, connection: Connection, count: int) -> Sequence[str]:
        return connection.scalars(_NEWEST, {"space": self._store.namespace, "count": count}).all()

    def _change(
        self, id: str, experience: Experience, reason: str, change: Callable[[Procedure], None]
    ) -> Procedure | None:
        with self._store.write() as transaction:
            for procedure in _parsed(list(transaction.get_many([id]).values())):
                change(procedure)
                self._save(transaction, procedure, experience, reason)
                return procedure
        return None

    def _save(self, transaction: Transaction, procedure: Procedure, experience: Experience, reason: str) -> None:
        asks = [wording.shown(procedure.slots) for wording in procedure.wordings if not wording.refuted]
        details: dict[str, Any] = procedure.model_dump(mode="json", exclude={"id"})
        fields = {
            "text": "\n".join([*asks, "; ".join(procedure.lines())]),
            "details": details | {"prerequisites": procedure.prerequisites},
        }
        known, source = transaction.get(procedure.id), Source(run=experience.run_id)
        if known is None:
            labels = {"id": procedure.id, "kind": "procedural", "type": PROCEDURE, "origin": "agent", "importance": 0.7}
            # What a person took the trouble to show is not cleaned up.
            record = Record.model_validate(labels | fields | {"explicit": experience.verdict == "taught"})
            transaction.put([Prepared(record.model_copy(update={"sources": [source]}), None)])
            return
        figures_only = known.text == fields["text"] and reason == "replayed" and not experience.refuted
        sources = known.sources if reason == "replayed" else [*known.sources, source][:_MOST_SOURCES]
        transaction.change(procedure.id, None if figures_only else reason, **fields, sources=sources)


def _count(procedure: Procedure, experience: Experience, *, succeeded: bool) -> None:
    procedure.attempts += 1
    procedure.successes += succeeded
    procedure.mean_duration += (experience.cost.seconds - procedure.mean_duration) / procedure.attempts


def _parsed(found: list[Record]) -> list[Procedure]:
    procedures = []
    for record in (record for record in found if "steps" in record.details):  # others are a user's own notes
        try:
            procedures.append(Procedure.model_validate(record.details | {"id": record.id}))
        except ValidationError as error:
            logger.warning("The procedure %s cannot be used: %s.", record.id, error.errors()[0]["msg"])
    return procedures
