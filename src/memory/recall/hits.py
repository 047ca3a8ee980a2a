"""Records as hits, with their reasons in words."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ... import clock
from ..language.periods import relative_periods
from ..records import Hit
from .pool import Pool

_READ = 2000  # characters of a text whose relative dates are spelt out
_PLAIN_REASONS = {
    "phrase": "the same phrase",
    "title": "the query names it",
    "actor": "the query names its actor",
    "date": "it says when",
    "reply": "beside a match in its thread",
    "importance": "important",
}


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


def reasons_for(pool: Pool, place: int, notable: list[str], worded: Mapping[str, str]) -> Iterator[str]:
    """`notable` are the signals that added much to its score, and `worded` has the words for some of them."""
    matched = pool.matched(place)
    if matched:
        yield f"keywords: {', '.join(pool.query.words[term] for term in matched)}"
    if pool.meaning[place] or not (matched or notable):
        yield f"meaning: {pool.meaning[place]:.2f}"
    if pool.echoes[place]:
        yield "only asks the same"
    if "time" in notable:
        yield f"time: {', '.join(period.phrase for period in pool.query.periods)}"
    yield from dict.fromkeys(filter(None, (worded.get(name) or _PLAIN_REASONS.get(name) for name in notable)))
