"""The uploads' part in a purge."""

import csv
from io import StringIO

from sqlalchemy import Connection, delete, select

from ...formats.tables import LONGEST_CELL, sheets_or_text
from ...memory.erasure import Erasure
from ..tables import uploads
from .files import on_disk


def erase_uploads(connection: Connection, erasure: Erasure) -> None:
    """A table that holds a copy goes whole: with a placeholder in it, a row that is done would count as a new one."""
    ours = uploads.c.namespace == erasure.namespace
    csv.field_size_limit(LONGEST_CELL)
    for id in connection.scalars(select(uploads.c.id).where(ours)).all():
        row = connection.execute(select(uploads).where(ours, uploads.c.id == id)).one()
        name, results = row.state["file"], list(csv.DictReader(StringIO(row.results.decode("utf-8-sig"), newline="")))
        with on_disk(name, row.content) as path:
            texts = [name, sheets_or_text(path), *(list(line.values()) for line in results)]
        if erasure.in_runs(*(line["run_id"] for line in results)).finds(texts):
            connection.execute(delete(uploads).where(ours, uploads.c.id == id))
            erasure.report("upload", id, "deleted", name)
