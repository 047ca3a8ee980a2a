"""Recognising a batch when it is started again, wherever its folder has gone meanwhile."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import select

from ...errors import InputError
from ...formats.text import digest
from ...memory.store.store import Store
from ..tables import batches, run_keys
from .output import first_run_in
from .rows import Rows

_SCOPE = "batch "
_GOAL_COLUMNS = ["id", "goal"]


@dataclass(frozen=True)
class Identity:
    id: str
    key_columns: list[str]
    """Fixed by the first start, so that no row becomes a new one because a column was added."""

    @classmethod
    def find(cls, store: Store, output: Path, rows: Rows, *, has_goals: bool, id: str | None) -> Self:
        """With no `id`: by the runs in its output, else by the hidden file beside that, else by the output's path."""
        id = id or _batch_of_results(store, output) or _noted_id(output) or digest(store.namespace, output)
        known = select(batches.c.key_columns).where(batches.c.namespace == store.namespace, batches.c.id == id)
        with store.database.read() as connection:
            columns = connection.scalar(known) or (_GOAL_COLUMNS if has_goals else sorted(rows.identity))
        if lacking := [name or "plain text" for name in columns if name not in rows.identity]:
            raise InputError(
                f"The batch that writes {output} was begun with {', '.join(lacking)}, so these rows cannot be told "
                "from those that are done. Give it what it had, or use another output to start afresh."
            )
        return cls(id, columns)

    @property
    def scope(self) -> str:
        return _SCOPE + self.id

    def save(self, store: Store, output: Path) -> None:
        try:
            if _noted_id(output) != self.id:
                _note_beside(output).write_text(self.id)
        except OSError as error:
            raise InputError(f"Cannot write {output}: {error.strerror}.") from error
        row = {"namespace": store.namespace, "id": self.id, "key_columns": self.key_columns}
        with store.database.write() as connection:
            connection.execute(store.database.upsert(batches), row)


def _note_beside(output: Path) -> Path:
    return output.with_name(f".{output.name}.batch")


def _noted_id(output: Path) -> str | None:
    note = _note_beside(output)
    text = note.read_text(errors="replace").strip() if note.is_file() else ""
    return text if text.isalnum() else None


def _batch_of_results(store: Store, output: Path) -> str | None:
    if (run := first_run_in(output)) is None:
        return None
    query = select(run_keys.c.scope).where(run_keys.c.run == run, run_keys.c.namespace == store.namespace)
    with store.database.read() as connection:
        scope: str | None = connection.scalar(query)
    if scope is None:
        raise InputError(
            f"{output} holds the results of a batch that this store and namespace do not know, so its rows would be "
            "done again. Give the --dir and --namespace that it had, or delete it to start afresh."
        )
    return scope.removeprefix(_SCOPE)
