"""Records as hits."""

from collections.abc import Iterable, Mapping
from typing import Any

from ... import clock
from ..language.periods import relative_periods
from ..records import Hit

_READ = 2000  # characters of a text whose relative dates are spelt out


def as_hit(
    fields: Mapping[str, Any], namespace: str, score: float = 0, relevance: float = 1, reasons: Iterable[str] = ()
) -> Hit:
    ranked = {"score": round(score, 4), "relevance": round(relevance, 4), "reasons": list(reasons)}
    hit = Hit.model_validate({**fields, **ranked, "namespace": namespace})
    told = relative_periods(hit.text[:_READ], clock.local_day(hit.at))
    hit.reasons += [f'"{period.phrase}" is {period}' for period in told]
    if others := hit.details.get("contradictions"):
        hit.reasons.append(f"conflicts with {', '.join(map(str, others if isinstance(others, list) else [others]))}")
    return hit
