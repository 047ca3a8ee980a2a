"""Near-duplicates take one place. Texts that differ in a name, a number or a denial are different facts."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from ..language.names import proper_words
from ..language.sentences import LIGHT_TERMS, bare_words
from ..language.words import content_terms, is_negated, stem
from ..store.rows import DATED
from .features import Column
from .pool import Pool
from .scope import Candidate

_COPY, _PARAPHRASE = 0.25, 0.6  # what is left of its score
_ALIKE = 0.93  # cosine
_BEYOND, _COMPARED = 20, 200  # paraphrases are looked for this far past the hits, and among this many at most


def put_repeats_last(pool: Pool, scores: Column, order: Sequence[int], count: int) -> tuple[dict[int, str], list[int]]:
    """Lower in `scores` what repeats a better hit, until `count` others are found.

    Returns the reasons, by place, and the places of those that add nothing: copies, and paraphrases too. But one
    that only swaps, moves or adds words may say something else, so it is lowered and never left out.
    """
    alike = _alike_in_meaning(pool, list(order[: min(count + _BEYOND, _COMPARED)]))
    originals = _Originals()
    reasons, redundant, kept = {}, [], set[int]()
    for place in order:
        if len(kept) >= count:
            break
        candidate = pool.candidates[place]
        better = (pool.candidates[other] for other in alike[place] if other in kept)
        if candidate.origin == "caller":  # a program's records are its own to tell apart
            kept.add(place)
        elif (original := originals.of(candidate)) is not candidate:
            scores[place] -= (1 - _COPY) * abs(scores[place])
            reasons[place] = f"repeats {original.id}"
            redundant.append(place)
        elif same := next((other for other in better if _agree(other, candidate)), None):
            scores[place] -= (1 - _PARAPHRASE) * abs(scores[place])
            reasons[place] = f"much like {same.id}"
            if not _may_differ(same, candidate):
                redundant.append(place)
        else:
            kept.add(place)
    return reasons, redundant


class _Originals:
    """The first of the candidates that say the same. Their texts are only read where their terms agree."""

    def __init__(self) -> None:
        self._by_terms: dict[frozenset[str], Candidate] = {}
        self._by_words: dict[Hashable, Candidate] = {}

    def of(self, candidate: Candidate) -> Candidate:
        terms = frozenset(candidate.terms.partition(" @")[0].split()) - LIGHT_TERMS
        if (first := self._by_terms.setdefault(terms, candidate)) is candidate:
            return candidate
        self._by_words.setdefault((_occasion(first), bare_words(first.text)), first)
        return self._by_words.setdefault((_occasion(candidate), bare_words(candidate.text)), candidate)


def _alike_in_meaning(pool: Pool, places: list[int]) -> dict[int, list[int]]:
    alike = defaultdict(list)
    for first, second in np.argwhere(pool.likeness(places, places) >= _ALIKE).tolist():
        alike[places[first]].append(places[second])
    return alike


def _occasion(candidate: Candidate) -> Hashable:
    """The same words are another fact under another title or from another speaker, and another event on another day."""
    is_dated = candidate.kind == "episodic" or DATED in candidate.terms
    return candidate.title, candidate.actor, candidate.at.date() if is_dated else None


def _agree(first: Candidate, second: Candidate) -> bool:
    return _occasion(first) == _occasion(second) and _particulars(first.text) == _particulars(second.text)


def _may_differ(first: Candidate, second: Candidate) -> bool:
    one, other = (set(content_terms(each.text)) - LIGHT_TERMS for each in (first, second))
    return len(one - other) <= min(1, len(other - one))


def _particulars(text: str) -> Hashable:
    return tuple(map(stem, proper_words(text))), is_negated(text)
