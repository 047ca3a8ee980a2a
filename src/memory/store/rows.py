"""Records as table rows, and back."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, or_

from ...errors import NotFoundError
from ...formats.text import digest, storable
from ...storage.schema import AnyRow, Moment
from ...system import clock
from ..language import periods
from ..language.claims import LONGEST_CLAIM, Claim, normal, read_claim
from ..language.words import name_term, terms
from ..records import Record, searchable_text
from ..tables.records import records

QUESTION = "?question"  # a term of every text that ends by asking
DATED = "?dated"  # a term of every text that says when something happened
OUTDATED = "?outdated"  # a term of every message whose fact no longer holds

_NOW = bindparam("now", callable_=clock.now, type_=Moment)  # read when a statement runs, so that it can be kept
_FIELDS = tuple(Record.model_fields)


def to_row(record: Record, namespace: str, terms: str) -> dict[str, Any]:
    claim, ends = claim_of(record), record.details.get("valid_until") if record.kind == "semantic" else None
    return {name: getattr(record, name) for name in _FIELDS} | {
        "namespace": namespace,
        "sources": [source.model_dump(exclude_none=True) for source in record.sources],
        "resonance": [entry.model_dump() for entry in record.resonance],
        "valid_until": datetime.fromisoformat(ends) if isinstance(ends, str) else None,
        "claim": claim_key(namespace, claim) if claim else None,
        "gist": gist(namespace, record.text) if record.kind == "semantic" else None,
        "terms": terms,
    }


def fields_of(row: AnyRow) -> dict[str, Any]:
    columns = row._asdict()
    return {name: columns[name] for name in _FIELDS}


def to_record(row: AnyRow) -> Record:
    return Record.model_validate(fields_of(row))


def possible_ids(ids: Iterable[object]) -> list[str]:
    """Without those that no record can have, which a database would refuse."""
    return [id for id in ids if isinstance(id, str) and id == storable(id)]


def not_found(id: str, namespace: str) -> NotFoundError:
    return NotFoundError(f"There is no memory {id!r:.600} in the namespace {namespace!r}.")


def is_live(at: datetime | None = None) -> ColumnElement[bool]:
    """Holds for the records that recall may return: now, or as of a past time."""
    unexpired = or_(records.c.expires_at.is_(None), records.c.expires_at > _NOW)
    ends = records.c.valid_until
    # An end that had already come when it was written stays past, even if the clock goes back.
    current = or_(ends.is_(None), ends > at if at else and_(ends > _NOW, ends > records.c.updated_at))
    return and_(records.c.status == "active", unexpired, current)


def in_namespace(namespace: str) -> ColumnElement[bool]:
    """For queries that name their rows another way. SQLite would otherwise walk the namespace's whole index."""
    return records.c.namespace.concat("") == namespace


def stated_claim(record: Record) -> Claim | None:
    subject, relation, value = (record.details.get(part) for part in ("subject", "relation", "object"))
    return Claim(str(subject), str(relation), str(value)) if subject and relation and value else None


def claim_of(record: Record) -> Claim | None:
    if record.kind != "semantic" or record.origin == "caller":
        return None
    return stated_claim(record) or read_claim(record.text)


def claim_key(namespace: str, claim: Claim) -> str:
    return digest(namespace, normal(claim.subject), normal(claim.relation))


def gist(namespace: str, text: str) -> str:
    return digest(namespace, normal(text[:LONGEST_CLAIM]), text[LONGEST_CLAIM:])


def aliases_of(record: Record) -> list[str]:
    aliases = record.details.get("aliases")
    return [str(alias) for alias in aliases] if isinstance(aliases, list) else []


def terms_of(record: Record) -> str:
    return f" {' '.join(_terms(record))} "


def _terms(record: Record) -> list[str]:
    """Its words in order, then what else finds it: the names it is about (`=`), and its dates (`@`)."""
    aliases = aliases_of(record)
    names = {name_term(str(name)) for name in (record.title, record.details.get("subject"), *aliases) if name}
    told = periods.told_periods(record.text, record.at.date())
    dates = periods.date_terms(record.at.date(), told)
    asks = record.text.rstrip().endswith(("?", "？"))
    marks = [
        mark for mark, holds in ((QUESTION, asks), (DATED, told), (OUTDATED, record.details.get("outdated"))) if holds
    ]
    return [*terms(" ".join([searchable_text(record), *aliases])), *sorted((names | dates) - {"="}), *marks]
