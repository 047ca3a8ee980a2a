"""Near-duplicates take one place. Texts that differ in a name, a number or a denial are different facts."""

from collections.abc import Hashable, Sequence

from ..language.names import proper_words
from ..language.sentences import bare_words
from ..language.words import is_negated, stem
from ..store.rows import DATED
from .pool import Column, Pool
from .scope import Candidate

_COPY, _PARAPHRASE = 0.25, 0.6  # what is left of its score
_ALIKE = 0.93  # cosine
_COMPARED = 30  # of the best, which a paraphrase is looked for among


def put_repeats_last(pool: Pool, scores: Column, order: Sequence[int], count: int) -> tuple[dict[int, str], list[int]]:
    """Lower in `scores` what repeats a better hit, until `count` others are found.

    Returns the reasons, by place, and the places of the plain copies.
    """
    firsts: dict[Hashable, int] = {}
    reasons, copies, kept = {}, [], list[int]()
    for place in order:
        if len(kept) >= count:
            break
        candidate = pool.candidates[place]
        if candidate.origin == "caller":  # a program's records are its own to tell apart
            kept.append(place)
        elif (first := firsts.setdefault((_occasion(candidate), bare_words(candidate.text)), place)) != place:
            scores[place] -= (1 - _COPY) * abs(scores[place])
            reasons[place] = f"repeats {pool.candidates[first].id}"
            copies.append(place)
        elif (alike := _paraphrased(pool, place, kept[:_COMPARED])) is not None:
            scores[place] -= (1 - _PARAPHRASE) * abs(scores[place])
            reasons[place] = f"much like {pool.candidates[alike].id}"
        else:
            kept.append(place)
    return reasons, copies


def _occasion(candidate: Candidate) -> Hashable:
    """The same words are another fact under another title or from another speaker, and another event on another day."""
    is_dated = candidate.kind == "episodic" or f" {DATED} " in candidate.terms
    return candidate.title, candidate.actor, candidate.at.date() if is_dated else None


def _paraphrased(pool: Pool, place: int, better: list[int]) -> int | None:
    candidate = pool.candidates[place]
    for other, cosine in zip(better, pool.likeness(better, place).tolist(), strict=True):
        if cosine >= _ALIKE and _particulars(candidate) == _particulars(pool.candidates[other]):
            return other
    return None


def _particulars(candidate: Candidate) -> Hashable:
    text = candidate.text
    return _occasion(candidate), tuple(map(stem, proper_words(text))), is_negated(text)
