"""Of two notes that disagree, the later comes first. Without a model, all that shows is that they answer alike."""

from collections.abc import Sequence
from itertools import dropwhile

from ..language.periods import CALENDAR_WORDS
from ..language.sentences import opens_as_correction, tells_of_change
from ..language.words import content_words, is_negated, stem
from ..store.rows import OUTDATED
from .features import USER, Column
from .pool import Pool
from .scope import Candidate

_COMPARED = 10  # of the best
_LONGEST_NOTE = 60  # terms
_SAME_MATTER = 0.6  # cosine between the two
_SAME_WORDS = 0.3  # the share of their words that they have in common, where there are no vectors
_AS_NEAR = 0.1  # of cosine with the query
_JUST_ABOVE = 0.001


def put_later_first(pool: Pool, scores: Column, in_period: Column, order: Sequence[int]) -> dict[int, str]:
    """Raise in `scores` each note that may correct a better match. Returns the reasons, by place."""
    notes = [place for place in order[:_COMPARED] if _is_note(pool, place)]
    notes.sort(key=lambda place: (pool.candidates[place].at, pool.candidates[place].key))
    reasons = {}
    for number, later in enumerate(notes):
        for earlier in notes[:number]:
            is_behind = scores[earlier] > scores[later] and in_period[later] >= in_period[earlier]
            old, new = pool.candidates[earlier], pool.candidates[later]
            if is_behind and _may_correct(new, old) and _answers_too(pool, later, earlier):
                scores[later] = scores[earlier] + _JUST_ABOVE
                reasons[later] = f"later than {old.id}"
    return reasons


def _is_note(pool: Pool, place: int) -> bool:
    note = pool.candidates[place]
    is_told = note.kind in ("semantic", "episodic") and note.origin != "caller" and note.actor in (None, USER)
    return is_told and pool.lengths[place] <= _LONGEST_NOTE and not (pool.echoes[place] or OUTDATED in note.terms)


def _may_correct(later: Candidate, earlier: Candidate) -> bool:
    """An event corrects nothing unless it says so, and what the agent noted never corrects what the user stored."""
    is_fit = later.kind == "semantic" or tells_of_change(later.text)
    is_trusted = later.origin != "agent" or later.actor == USER or (earlier.origin, later.kind) == ("agent", "semantic")
    return is_fit and is_trusted and earlier.title == later.title and later.importance >= earlier.importance


def _answers_too(pool: Pool, later: int, earlier: int) -> bool:
    """Whether `later` says something else on the same matter, and holds all of the query that `earlier` does."""
    text, asked = pool.candidates[later].text, pool.query.words.keys() - {USER}
    old, new = pool.content(earlier) - {USER}, pool.content(later) - {USER}
    if not (matched := old & asked):
        return False
    if pool.is_embedded[earlier] and pool.is_embedded[later]:
        is_same_matter = float(pool.likeness(earlier, later)) >= _SAME_MATTER
    else:
        is_same_matter = len(old & new) >= _SAME_WORDS * min(len(old), len(new))
    if opens_as_correction(text):  # which need not name all of its matter again
        return matched <= new or (is_same_matter and 2 * len(matched & new) >= len(matched))
    if not (is_same_matter and matched <= new):
        return False
    is_as_near = matched == asked or pool.meaning[later] >= pool.meaning[earlier] - _AS_NEAR
    differs = bool(old - new and new - old) or is_negated(text) != is_negated(pool.candidates[earlier].text)
    return tells_of_change(text) or (is_as_near and differs and not _narrows(text, matched, old))


def _narrows(text: str, matched: set[str], known: set[str]) -> bool:
    """Whether a new word comes before the end of what was asked: "Ann's sister lives in" is not about Ann."""
    lead = dropwhile(lambda word: stem(word) not in matched, reversed(content_words(text)))
    return any(stem(word) not in known | {USER} and word.isalpha() and word not in CALENDAR_WORDS for word in lead)
