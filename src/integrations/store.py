"""The memory as a LangGraph store."""

import json
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from langchain_core.runnables import run_in_executor
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    get_text_at_path,
)
from sqlalchemy import select

from ..formats.text import digest
from ..memory.internals import store_of
from ..memory.memory import Memory
from ..memory.recall import Search, recall
from ..memory.records import STORE_ITEM, Record, make_record
from ..memory.store.rows import is_live
from ..memory.tables.records import records, tags
from ..system import clock
from .filters import matching_keys

_ITEMS = (records.c.kind == "semantic", records.c.type == STORE_ITEM)
_INDEXED = (records.c.text != "",)
_Path = tuple[str, ...]


class MemoryStore(BaseStore):
    """A LangGraph `BaseStore`. Its items are semantic memories, so `recall` finds them too.

    Its own namespaces all lie inside the memory's one. `ttl` is LangGraph's `TTLConfig`, in minutes.
    """

    supports_ttl = True

    def __init__(self, memory: Memory, ttl: TTLConfig | None = None) -> None:
        self._store = store_of(memory)
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch. Its writes are committed together."""
        listed = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in listed]
        self._write({_id(op.namespace, op.key): op for op in listed if isinstance(op, PutOp)})
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As `batch`."""
        return await run_in_executor(None, self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        if isinstance(op, GetOp):
            found = self._store.find(records.c.id == _id(op.namespace, op.key), is_live())
            self._refresh(found if op.refresh_ttl else ())
            return Item(**_fields(found[0])) if found else None
        found = self._search(op)
        self._refresh(found if op.refresh_ttl else ())
        return [SearchItem(**_fields(record), score=getattr(record, "score", None)) for record in found]

    def _search(self, op: SearchOp) -> list[Record]:
        inside = _tag(op.namespace_prefix)
        tagged = select(tags.c.key).where(tags.c.namespace == self._store.namespace, tags.c.tag == inside)
        where = (records.c.key.in_(tagged), is_live())
        keys = matching_keys(self._store, op.filter, *where) if op.filter else None
        end = op.offset + op.limit
        if op.query and op.query.strip():
            search = Search.of(op.query, k=end, kind="semantic", tags=inside, keys=keys, where=_INDEXED)
            hits: list[Record] = [hit for hit in recall(self._store, search) if hit.namespace == self._store.namespace]
            # Items that were not indexed come last, as in LangGraph's own stores.
            unindexed = self._store.find(*where, records.c.text == "") if len(hits) < end and keys is None else []
            return [*hits, *unindexed][op.offset : end]
        if keys is None:
            with self._store.database.read() as connection:
                first = select(records.c.key).where(self._store.ours, *where).order_by(records.c.key).limit(end)
                keys = list(connection.scalars(first))
        return self._store.at_keys(keys[op.offset : end])

    def _namespaces(self, op: ListNamespacesOp) -> list[_Path]:
        with self._store.database.read() as connection:
            details = connection.scalars(select(records.c.details).where(self._store.ours, *_ITEMS, is_live()))
            paths = {tuple(entry["namespace"]) for entry in details}
        matching = (path for path in paths if all(_matches(condition, path) for condition in op.match_conditions or ()))
        return sorted({path[: op.max_depth] for path in matching})[op.offset : op.offset + op.limit]

    def _write(self, puts: dict[str, PutOp]) -> None:
        if puts:
            prepared = self._store.prepare([_draft(id, op) for id, op in puts.items() if op.value is not None])
            with self._store.write() as transaction:
                transaction.delete(id for id, op in puts.items() if op.value is None)
                transaction.put(prepared, reason=None)

    def _refresh(self, found: Iterable[Record]) -> None:
        if expiring := {record.id: record.details["ttl"] for record in found if record.details.get("ttl")}:
            with self._store.write() as transaction:
                for id in transaction.get_many(expiring):
                    transaction.change(id, None, expires_at=_expiry(expiring[id]))


def _id(namespace: _Path, key: str) -> str:
    return f"item-{digest(*namespace, key, length=32)}"


def _tag(prefix: _Path) -> str:
    """An item carries one for each prefix of its namespace."""
    return f"store:{digest(*prefix)}"


def _draft(id: str, op: PutOp) -> Record:
    value: Any = op.value
    paths = () if op.index is False else op.index
    texts = _texts(value) if paths is None else [text for path in paths for text in get_text_at_path(value, path)]
    return make_record(
        {
            "id": id,
            "type": STORE_ITEM,
            "origin": "caller",
            "layer": "long",
            "text": "\n".join(texts),
            "metadata": value,
            "tags": [_tag(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)],
            "details": {"namespace": list(op.namespace), "key": op.key, "ttl": op.ttl},
            "expires_at": _expiry(op.ttl) if op.ttl else None,
        }
    )


def _texts(value: Any) -> Sequence[str]:
    """A value as it reads best: a lone text as it is, and otherwise each field with its name."""
    if len(value) == 1 and isinstance(text := next(iter(value.values())), str):
        return [text]
    return [
        f"{name}: {v if isinstance(v, str) else json.dumps(v, ensure_ascii=False, default=str)}"
        for name, v in value.items()
    ]


def _expiry(minutes: Any) -> Any:
    return clock.now() + timedelta(minutes=minutes)


def _fields(record: Record) -> dict[str, Any]:
    details: Any = record.details
    place = {"namespace": tuple(details["namespace"]), "key": details["key"]}
    return place | {"value": record.metadata, "created_at": record.created_at, "updated_at": record.updated_at}


def _matches(condition: MatchCondition, path: _Path) -> bool:
    wanted = tuple(condition.path)
    part = path[: len(wanted)] if condition.match_type == "prefix" else path[len(path) - len(wanted) :]
    return len(path) >= len(wanted) and all(want in ("*", have) for want, have in zip(wanted, part, strict=True))
