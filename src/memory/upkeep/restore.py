"""Bringing a memory back, however it went."""

from ... import clock
from ...errors import InputError
from ..facts import reinstate
from ..records import Record
from ..store.store import Store
from .dedupe import unmerge


def restore(store: Store, id: str) -> Record:
    with store.write() as transaction:
        record = transaction.require(id)
        expired = record.has_expired
        if record.status == "active" and not expired and not record.details.get("valid_until"):
            raise InputError(f"The memory {id!r} is active, so there is nothing to restore.")
        if isinstance(record.details.get("merged"), dict):
            unmerge(transaction, record)
        elif record.status == "active" and record.details.get("valid_until"):
            reinstate(transaction, record)
        # As if just used, or the next cleanup would take it again.
        revived = {
            "status": "active",
            "last_used_at": clock.now(),
            "expires_at": None if expired else record.expires_at,
        }
        return transaction.change(
            id, "restored", **revived, layer="short" if record.layer == "working" else record.layer
        )
