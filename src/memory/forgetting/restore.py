"""Bringing a memory back, however it went."""

from ...errors import InputError
from ...system import clock
from ..facts import reinstate
from ..provenance import OUTDATED
from ..records import Record
from ..store.store import Store
from ..upkeep.dedupe import unmerge
from .forget import bring_back


def restore(store: Store, id: str) -> Record:
    with store.write() as transaction:
        record = transaction.require(id)
        expired = record.has_expired
        has_ended = record.details.get("valid_until") or record.details.get(OUTDATED) == id
        if record.status == "active" and not expired and not has_ended:
            raise InputError(f"The memory {id!r} is active, so there is nothing to restore.")
        if isinstance(record.details.get("merged"), dict):
            unmerge(transaction, record)
        elif record.status == "forgotten":
            bring_back(transaction, record)
        elif record.status == "active" and has_ended:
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
