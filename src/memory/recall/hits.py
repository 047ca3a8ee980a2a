"""From chosen rows to whole hits."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from ...storage.lists import among
from ...system import clock
from ..language.periods import relative_periods
from ..records import Hit, Record
from ..store.rows import DATED
from ..store.store import Store
from ..tables.records import records

_READ = 2000  # characters of a text whose relative dates are spelt out
_FIELDS = tuple(Record.model_fields)
_ROWS = select(*(records.c[name] for name in _FIELDS), records.c.key, records.c.terms).where(
    among(records.c.key, "keys")
)


class Choice(NamedTuple):
    key: int
    score: float = 0
    relevance: float = 1
    reasons: Sequence[str] = ()


def load_hits(store: Store, choices: Sequence[Choice]) -> list[Hit]:
    """In the same order, without those that were deleted meanwhile."""
    with store.database.read() as connection:
        rows = {row.key: row for row in connection.execute(_ROWS, {"keys": [choice.key for choice in choices]})}
    hits = []
    for key, score, relevance, reasons in (choice for choice in choices if choice.key in rows):
        ranked = {"score": round(score, 4), "relevance": relevance, "reasons": reasons, "namespace": store.namespace}
        hit = Hit.model_validate(dict(zip(_FIELDS, rows[key], strict=False)) | ranked)
        if DATED in rows[key].terms:
            told = relative_periods(hit.text[:_READ], clock.local_day(hit.at))
            hit.reasons += [f'"{period.phrase}" is {period}' for period in told]
        if others := hit.details.get("contradictions"):
            hit.reasons.append(
                f"conflicts with {', '.join(map(str, others if isinstance(others, list) else [others]))}"
            )
        hits.append(hit)
    return hits
