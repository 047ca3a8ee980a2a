"""Format 1 did not mark the messages whose facts had been superseded."""

from typing import Any

from alembic.operations import Operations
from sqlalchemy import delete, select, update

from ..memory.provenance import OUTDATED
from ..memory.store.rows import terms_of, to_record
from ..memory.tables.records import links, records
from ..storage.schema import properties


def to_format_2(op: Operations) -> None:
    connection, facts = op.get_bind(), records.alias("facts")
    query = select(records, facts.c.id.label("fact")).where(
        records.c.kind == "episodic",
        links.c.type == "source",
        links.c.namespace == records.c.namespace,
        links.c.target == records.c.id,
        facts.c.namespace == links.c.namespace,
        facts.c.id == links.c.source,
        facts.c.valid_until.is_not(None),
    )
    for row in connection.execute(query).all():
        message = to_record(row).model_copy(update={"details": {OUTDATED: row.fact} | row.details})
        marked = update(records).values(details=message.details, terms=terms_of(message))
        connection.execute(marked.filter_by(namespace=row.namespace, id=message.id))
        connection.execute(delete(properties).filter_by(namespace="", name="keywords"))  # so it is built anew


def export_to_format_2(lines: list[dict[str, Any]]) -> None:
    memories = {line["memory"].get("id"): line["memory"] for line in lines if "memory" in line}
    for link in (line["links"] for line in lines if "links" in line):
        fact, message = memories.get(link.get("source"), {}), memories.get(link.get("target"), {})
        has_ended = fact.get("kind") == "semantic" and fact.get("details", {}).get("valid_until")
        if link.get("type") == "source" and has_ended and message.get("kind") == "episodic":
            message.setdefault("details", {}).setdefault(OUTDATED, fact["id"])
