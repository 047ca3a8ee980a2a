"""What the store knows of a trigger: whether it is paused or held up, and how its runs have fared."""

from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import Connection, select

from ...memory.store.store import Store
from ..tables import trigger_states

BY_A_PERSON = "A person has paused it."


@dataclass(frozen=True)
class State:
    paused: str | None = None
    """Why. Only a person resumes it."""
    obstacle: str | None = None
    """What was last announced as holding it up. It goes on by itself when that is gone."""
    failures: int = 0
    """Of its runs, in a row."""
    requested_at: datetime | None = None
    """When a person asked for a firing that has not been made yet."""


def state_of(store: Store, connection: Connection, name: str) -> State:
    query = select(*(trigger_states.c[field.name] for field in fields(State)))
    row = connection.execute(query.filter_by(namespace=store.namespace, name=name)).first()
    return State(*row) if row else State()


def lock_state(store: Store, connection: Connection, name: str) -> State:
    """For a transaction that changes it according to what it was."""
    store.database.take_turn(connection, f"trigger {store.namespace} {name}")
    return state_of(store, connection, name)


def change_state(store: Store, connection: Connection, name: str, **values: object) -> None:
    row = {"namespace": store.namespace, "name": name, **values}
    connection.execute(store.database.upsert(trigger_states, *values), row)
