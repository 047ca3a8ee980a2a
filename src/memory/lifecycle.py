"""The seam by which export, import, erasing, cleanup and reports cover the tables of the packages above.

A package that has tables puts `LIFECYCLE = ItsLifecycle()` in its `lifecycle.py`, and overrides what applies.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from sqlalchemy import Connection, Table

from ..settings.upkeep import RetentionSettings
from ..storage.schema import owners_modules
from .erasure import Erasure, Transcript
from .records import Record


@dataclass(frozen=True)
class Removal:
    id: str
    action: Literal["archive", "delete", "drop log"]
    reason: str


class Lifecycle:
    """What one package keeps for a namespace. `forget_all` needs no hook: it goes by each table's `namespace`."""

    exported: Sequence[Table] = ()
    """Each row of these is a line of an export."""
    local_columns: Sequence[str] = ()
    """Columns that mean nothing in another store, beside `namespace` and `key`."""
    attachment: str | None = None
    """The name under which `attached` stands beside a memory, on its line of an export."""

    def attached(self, connection: Connection, namespace: str, record: Record) -> Any:
        """What is exported with this memory, or None."""

    def adopt(self, connection: Connection, namespace: str, record: Record, attached: Any, *, trust: bool) -> None:
        """An import has just added this memory, in this transaction."""

    def merge(self, transaction: Any, record: Record, attached: Any, *, trust: bool) -> str | None:
        """An import offers this memory. If it is here already in some form, take in what is new, and say what.

        `transaction` is the store's `Transaction`, which cannot be named here since it calls these hooks.
        """

    def delete(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        """These memories are being deleted."""

    def transcripts(self, connection: Connection, namespace: str) -> Iterable[Transcript]:
        """Its runs, oldest first, for a purge to follow a memory through."""
        return ()

    def shown_in(self, connection: Connection, records: Sequence[Record]) -> Iterable[str]:
        """The namespaces whose runs have recalled any of these."""
        return ()

    def erase(self, connection: Connection, namespace: str, erasure: Erasure) -> None:
        """Memories are being purged: remove their copies, and `erasure.report` each thing that changes."""

    def expired(self, connection: Connection, namespace: str, rules: RetentionSettings) -> Iterable[Removal]:
        """The logs that cleanup should drop."""
        return ()

    def drop_logs(self, connection: Connection, namespace: str, ids: Sequence[str]) -> None:
        """Of those that `expired` named."""

    def discard_vectors(self, connection: Connection) -> None:
        """The embedder of the whole store is changing."""

    def figures(self, connection: Connection, namespace: str) -> dict[str, Any]:
        """Its fields of `Stats`."""
        return {}

    def goals(self, connection: Connection, namespace: str, run_ids: Iterable[str]) -> dict[str, str]:
        return {}

    def namespaces(self, connection: Connection) -> Iterable[str]:
        """Those that need upkeep even if they hold no memory."""
        return ()


@cache
def all_lifecycles() -> list[Lifecycle]:
    return [module.LIFECYCLE for module in owners_modules("lifecycle") if module.__name__ != __name__]
