"""Records as table rows, and back."""

from typing import Any

from sqlalchemy import ColumnElement, Row, and_, or_

from ... import clock
from ..records import Record
from .tables.records import records


def to_row(record: Record, namespace: str) -> dict[str, Any]:
    row = {name: getattr(record, name) for name in Record.model_fields}
    return row | {
        "namespace": namespace,
        "sources": [source.model_dump(exclude_none=True) for source in record.sources],
    }


def to_record(row: Row[Any]) -> Record:
    columns = row._mapping
    return Record.model_validate({name: columns[name] for name in Record.model_fields})


def is_live() -> ColumnElement[bool]:
    """Holds for the records that recall may return."""
    unexpired = or_(records.c.expires_at.is_(None), records.c.expires_at > clock.now())
    return and_(records.c.status == "active", unexpired)
