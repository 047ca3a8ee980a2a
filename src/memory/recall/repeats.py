"""Near-duplicates take one place. Texts that differ in a name, a number or a denial are different facts."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import compress, takewhile

import numpy as np

from ..language.names import proper_words
from ..language.sentences import bare_words
from ..language.words import is_negated, stem
from ..store.rows import DATED
from .pool import Column, Pool
from .scope import Candidate

_COPY, _PARAPHRASE = 0.25, 0.6  # what is left of its score
_ALIKE, _UNLIKE = 0.93, 0.8  # cosines
_BEYOND, _COMPARED = 20, 200  # paraphrases are looked for this far past the hits, and among this many at most


def put_repeats_last(pool: Pool, scores: Column, order: Sequence[int], count: int) -> tuple[dict[int, str], list[int]]:
    """Lower in `scores` what repeats a better hit, until `count` others are found.

    Returns the reasons, by place, and the places of the plain copies.
    """
    head = list(order[: min(count + _BEYOND, _COMPARED)])
    likeness = pool.likeness(head, head) - np.eye(len(head))
    alike = defaultdict(list)
    for first, second in np.argwhere(likeness >= _ALIKE).tolist():
        alike[head[first]].append(head[second])
    # Most hits are like no other, and then their words need not be read.
    unique = set(compress(head, (likeness < _UNLIKE).all(1))) if pool.is_embedded[head].all() else ()
    firsts: dict[Hashable, int] = {}
    reasons, copies, kept = {}, [], set[int]()
    for place in takewhile(lambda _: len(kept) < count, order):
        candidate = pool.candidates[place]
        better = [pool.candidates[other] for other in alike[place] if other in kept]
        if place in unique or candidate.origin == "caller":  # a program's records are its own to tell apart
            kept.add(place)
        elif (first := firsts.setdefault((_occasion(candidate), bare_words(candidate.text)), place)) != place:
            scores[place] -= (1 - _COPY) * abs(scores[place])
            reasons[place] = f"repeats {pool.candidates[first].id}"
            copies.append(place)
        elif same := next((other for other in better if _particulars(other) == _particulars(candidate)), None):
            scores[place] -= (1 - _PARAPHRASE) * abs(scores[place])
            reasons[place] = f"much like {same.id}"
        else:
            kept.add(place)
    return reasons, copies


def _occasion(candidate: Candidate) -> Hashable:
    """The same words are another fact under another title or from another speaker, and another event on another day."""
    is_dated = candidate.kind == "episodic" or f" {DATED} " in candidate.terms
    return candidate.title, candidate.actor, candidate.at.date() if is_dated else None


def _particulars(candidate: Candidate) -> Hashable:
    text = candidate.text
    return _occasion(candidate), tuple(map(stem, proper_words(text))), is_negated(text)
