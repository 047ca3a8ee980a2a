"""What is read from candidates' texts and vectors, as columns. The texts need not wait for the query's embedding."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...models.embeddings import Vector, Vectors
from ..index.embeddings import unpack
from ..language.names import has_specifics
from ..language.sentences import what_is_asked
from ..language.words import content_terms
from ..store.rows import DATED, OUTDATED, QUESTION
from .query import Query
from .scope import Candidate

Column: TypeAlias = NDArray[Any]  # one value for each candidate

USER = "user"
_MARKS = tuple(f" {mark} " for mark in (QUESTION, DATED, OUTDATED))


class Texts(NamedTuple):
    times: Column  # how often each of the query's terms occurs, in a row for each candidate
    keys: Column
    positions: Column  # 0 outside any thread
    lengths: Column
    echoes: Column
    is_specific: Column
    asks: Column
    is_dated: Column
    is_outdated: Column


class Meanings(NamedTuple):
    is_embedded: Column
    vectors: Vectors  # of the first chunk, or zeros
    cosines: Column  # of the nearest chunk


Features = TypeVar("Features", Texts, Meanings)


def read_texts(candidates: Sequence[Candidate], query: Query) -> Texts:
    words = [f" {term} " for term in query.weights]
    rows = [
        (
            *map(c.terms.count, words),
            c.key,
            c.position or 0,
            c.terms.count(" ") - 1,
            _is_echo(c, query),
            bool(c.position) and has_specifics(c.text),
            *map(c.terms.__contains__, _MARKS),
        )
        for c in candidates
    ]
    table = np.array(rows, dtype=np.int64).reshape(len(rows), len(words) + len(Texts._fields) - 1)
    keys, positions, lengths, *flags = table.T[len(words) :]
    return Texts(table[:, : len(words)], keys, positions, lengths, *(flag > 0 for flag in flags))


def read_meanings(candidates: Sequence[Candidate], vector: Vector | None) -> Meanings:
    vector = np.zeros(1, np.float32) if vector is None else vector
    size = vector.nbytes
    data = [c.data if c.data and len(c.data) == size * (c.chunks or 0) else b"" for c in candidates]
    chunks = np.array([len(blob) // size or 1 for blob in data])
    every, firsts = unpack(b"".join([blob or bytes(size) for blob in data]), chunks.sum()), chunks.cumsum() - chunks
    cosines = np.maximum.reduceat(every @ vector, firsts).astype(float)
    return Meanings(np.array(list(map(bool, data))), every[firsts], cosines)


def extended(first: Features, more: Features) -> Features:
    return type(first)(*map(np.concatenate, zip(first, more, strict=True)))


def _is_echo(candidate: Candidate, query: Query) -> bool:
    """Whether the user only asked much the same before. That matches best of all, and answers nothing."""
    if candidate.actor not in (None, USER) or candidate.kind != "episodic" or candidate.origin == "caller":
        return False
    asked = set(content_terms(what_is_asked(candidate.text) or ""))
    return 2 * len(asked & query.words.keys()) >= len(asked) > 0
