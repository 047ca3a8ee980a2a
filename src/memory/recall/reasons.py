"""Why a candidate is a hit, in words."""

from collections.abc import Iterator, Mapping

from .pool import Pool

_PLAIN_REASONS = {
    "phrase": "the same phrase",
    "title": "the query names it",
    "actor": "the query names its actor",
    "date": "it says when",
    "reply": "beside a match in its thread",
    "importance": "important",
}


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
