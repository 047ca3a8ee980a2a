"""What a candidate has for it by itself. Each signal is about 0 to 1."""

from functools import lru_cache

import numpy as np

from ....system import clock
from ...language.periods import date_terms, told_periods
from ...language.words import content_terms
from ..features import USER, Column
from ..pool import Pool
from ..scope import Candidate

_JUST_AFTER = 0.7  # people tell what happened in the days that follow


def own_signals(pool: Pool) -> dict[str, Column]:
    query, candidates = pool.query, pool.candidates
    named = {actor for actor in {c.actor for c in candidates} - {USER} if actor and _first_term(actor) in query.words}
    return {
        "meaning": pool.meaning,
        "keywords": pool.keywords,
        "title": pool.titled,
        "actor": np.array([c.actor in named for c in candidates]),
        "time": _in_period(pool),
        "date": pool.texts.is_dated & query.asks_when,
        "importance": np.array([c.importance for c in candidates]) - 0.5,
        "use": 1 - 1 / (1 + np.array([c.uses for c in candidates]) / 10),
    }


def _in_period(pool: Pool) -> Column:
    if not pool.query.periods:
        return np.zeros(len(pool))
    during = {term for period in pool.query.periods for term in period.terms}
    after = {term for period in pool.query.periods for term in period.following_terms}
    held = map(_local_dates, pool.candidates)
    return np.array([1 if dates & during else _JUST_AFTER if dates & after else 0 for dates in held])


def _local_dates(candidate: Candidate) -> set[str]:
    """The stored terms go by the day in UTC, so that they stay right when the user's zone changes."""
    day = clock.local_day(candidate.at)
    if day != candidate.at.date():
        return date_terms(day, told_periods(candidate.text, day))
    return set(candidate.terms[candidate.terms.find(" @") :].split())


@lru_cache(maxsize=1000)
def _first_term(actor: str) -> str | None:
    return next(iter(content_terms(actor)), None)
