"""Storing a notice. One about a run holds only its id, so that erasing the run leaves no copy here."""

from sqlalchemy import Connection, func, insert, select

from ...formats.text import digest
from ...memory.store.store import Store
from ...system import clock
from ..tables import notices


def announce_run(store: Store, connection: Connection, run_id: str, event: int) -> None:
    """`event` is the number of the one with which it ended or paused."""
    _add(store, connection, run=run_id, event=event)


def announce_trigger(store: Store, connection: Connection, name: str, news: str) -> None:
    _add(store, connection, text=f"The trigger {name} {news}")


def count_unsent(store: Store) -> int:
    """Those that have been tried in vain."""
    query = select(func.count()).where(notices.c.namespace == store.namespace, notices.c.attempts > 1)
    with store.database.read() as connection:
        return connection.scalar(query) or 0


def receiver_of(address: str) -> str:
    """An address may hold a token, so it is not stored."""
    return digest(address)


def _add(store: Store, connection: Connection, **subject: object) -> None:
    for receiver in {receiver_of(address.get_secret_value()) for address in store.settings.notify}:
        row = {"namespace": store.namespace, "receiver": receiver, "created_at": clock.now(), **subject}
        connection.execute(insert(notices), row)
