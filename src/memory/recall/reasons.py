"""Why a candidate is a hit, in words."""

from collections.abc import Iterator, Mapping

from .pool import Pool

_SOME_WORDS = 0.15  # of the query
_PLAIN_REASONS = {
    "title": "the query names it",
    "actor": "the query names its actor",
    "date": "it says when",
    "importance": "important",
}


def reasons_for(pool: Pool, place: int, notable: Mapping[str, float], worded: Mapping[str, str]) -> Iterator[str]:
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
    if notable.get("context", 0) > max(notable.get("coverage", 0), _SOME_WORDS):
        yield "beside a match in its thread"
    yield from filter(None, (worded.get(name) or _PLAIN_REASONS.get(name) for name in notable))
