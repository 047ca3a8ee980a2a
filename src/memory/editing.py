"""A user's changes to one memory."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ..errors import ConflictError, InputError, did_you_mean
from .provenance import outdate
from .records import EMBEDDED_AS, Record
from .store.store import Store
from .writing import cleaned, draft

_EDITABLE = "text title kind type tags importance layer actor thread at metadata details pinned explicit decay_rate"


def update(store: Store, id: str, fields: Mapping[str, Any], *, seen: datetime | None = None) -> Record:
    """`seen` is the `updated_at` of the memory as the editor read it."""
    if unknown := next((name for name in fields if name not in _EDITABLE.split()), None):
        raise InputError(f"{unknown!r} is not a field that can be changed.{did_you_mean(unknown, _EDITABLE.split())}")
    changes = cleaned(fields)
    if "text" in fields:
        changes["text"] = draft(store, {"text": fields["text"]}).text
    with store.write() as transaction:
        record = transaction.require(id)
        if seen not in (None, record.updated_at):
            raise ConflictError("This memory has changed since you opened it, so your edit was not saved.")
        if "text" in fields and record.origin == "file":
            raise InputError(f"This text comes from {record.sources[0].uri}. Edit it there, and run `sync`.")
        if changes.get("text", record.text) != record.text and EMBEDDED_AS in record.details:
            changes.setdefault("details", {name: v for name, v in record.details.items() if name != EMBEDDED_AS})
        if changes.get("text", record.text) != record.text and record.kind == "semantic":
            outdate(transaction, record, record.model_copy(update={"text": changes["text"]}))
        return transaction.change(id, "edited", **changes)


def archive(store: Store, id: str) -> Record:
    with store.write() as transaction:
        return transaction.change(id, "archived", status="archived")
