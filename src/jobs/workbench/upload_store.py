"""Uploaded tables and their results, as they are stored. They lie in SQL, where erasing and cleanup reach them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, delete, select, update

from ...errors import NotFoundError
from ...memory.store.store import Store
from ...system import clock
from ..batch.summary import BatchSummary
from ..tables import uploads


class Upload(BaseModel):
    id: str
    procedure: str
    file: str
    content: str
    """Its digest."""
    expect: list[str]
    dry_run: bool
    at: datetime = Field(default_factory=clock.now)
    status: Literal["running", "unfinished", "finished"] = "unfinished"
    ended: int = 0
    rows: int = 0
    summary: BatchSummary | None = None
    """With it, there are results."""
    error: str | None = None


@dataclass(frozen=True)
class Stored:
    upload: Upload
    content: bytes
    results: bytes


class UploadStore:
    def __init__(self, store: Store) -> None:
        self._database, self._namespace = store.database, store.namespace
        self._ours = uploads.c.namespace == store.namespace

    def of_procedure(self, procedure: str) -> list[Upload]:
        """Newest first."""
        query = select(uploads.c.state).where(self._ours, uploads.c.procedure == procedure)
        with self._database.read() as connection:
            return list(map(Upload.model_validate, connection.scalars(query.order_by(uploads.c.at.desc()))))

    def has(self, id: str) -> bool:
        with self._database.read() as connection:
            return id.isalnum() and connection.scalar(select(uploads.c.id).where(self._is(id))) is not None

    def get(self, id: str) -> Stored:
        with self._database.read() as connection:
            row = connection.execute(select(uploads).where(self._is(id))).first() if id.isalnum() else None
        if row is None:
            raise NotFoundError(f"There is no upload {id!r:.100}.")
        return Stored(Upload.model_validate(row.state), row.content, row.results)

    def put(self, stored: Stored) -> None:
        upload = stored.upload
        row = {"namespace": self._namespace, "id": upload.id, "procedure": upload.procedure, "at": upload.at}
        row |= {"state": upload.model_dump(mode="json"), "content": stored.content, "results": stored.results}
        with self._database.write() as connection:
            connection.execute(self._database.upsert(uploads, "at", "state", "content", "results"), row)

    def finish(self, upload: Upload, results: bytes) -> None:
        """One that has been erased meanwhile stays so."""
        values = {"state": upload.model_dump(mode="json"), "results": results}
        with self._database.write() as connection:
            connection.execute(update(uploads).where(self._is(upload.id)).values(values))

    def delete(self, id: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(uploads).where(self._is(id)))

    def _is(self, id: str) -> ColumnElement[bool]:
        return self._ours & (uploads.c.id == id)
