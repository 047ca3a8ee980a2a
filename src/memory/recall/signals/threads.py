"""What a message has for it from those around it. An answer does not repeat its question, and people spread one
thought over several messages. A memory outside any thread is its own context, or every message would outrank it."""

from collections.abc import Iterator

import numpy as np

from ..features import Column
from ..pool import Pool

_SEEDS = 10
_REACH = 4  # messages, to either side
_SHORT = 25  # terms; where messages are longer, half the reach holds as much
_FULL_LENGTH = 45  # terms
_OPENING = 20  # messages
_GAP = 20  # messages without a candidate, which part a long thread into stretches
_ORDINARY = 40  # a match counts for its neighbours as far as it is better than this many others
_CROWD = 30
_ALONE = 0.5  # what a memory outside any thread counts for as its own context
_OF_MESSAGES = ("prompt", "opening", "specific", "brief", "question", "bland")


def spans_to_read(pool: Pool) -> Iterator[tuple[str | None, int, int]]:
    """The parts of threads around the best matches."""
    reach = _REACH if pool.query.mean_length < _SHORT else _REACH // 2
    for seed in (pool.candidates[place] for place in pool.best(_SEEDS)):
        if seed.position:
            yield seed.thread, seed.position - reach, seed.position + reach


def thread_signals(pool: Pool) -> dict[str, Column]:
    positions = pool.texts.positions
    is_message = positions > 0
    if not any(candidate.thread for candidate in pool.candidates):
        return _without_threads(pool)
    near, stretch = _layout(pool, positions)
    # Each table gets a last row of zeros, which stands for a neighbour that is not in the pool.
    match = np.append(_above_ordinary(pool), 0)
    holds = np.vstack([pool.holds * pool.strength[:, None], np.zeros(pool.holds.shape[1])])
    context = np.where(is_message, 1, _ALONE)
    return {
        "coverage": pool.share(holds[:-1]),
        "context": pool.share(holds[near[_REACH - 2 : _REACH + 3]].max(0)) * context,
        "lead": pool.share(holds[near[: _REACH + 1]].max(0)) * context,
        "thread": _greatest(match[:-1], stretch),
        "prompt": match[near[_REACH + 1]],
        "opening": np.maximum(0, 1 - np.log(np.maximum(positions, 1)) / np.log(_OPENING)) * is_message,
        "specific": pool.texts.is_specific,
        "brief": np.maximum(0, np.log(_FULL_LENGTH / np.maximum(pool.lengths, 1))) * is_message,
        "question": pool.texts.asks & is_message,
        "bland": _blandness(pool, is_message & pool.is_embedded),
    }


def _without_threads(pool: Pool) -> dict[str, Column]:
    """What the same comes to when there are no messages, for far less."""
    coverage = pool.share(pool.holds * pool.strength[:, None])
    own = dict.fromkeys(("context", "lead"), coverage * _ALONE)
    none = dict.fromkeys(_OF_MESSAGES, np.zeros(len(pool)))
    return {"coverage": coverage, "thread": _above_ordinary(pool), **own, **none}


def _above_ordinary(pool: Pool) -> Column:
    above: Column = np.maximum(pool.match - np.sort(pool.match)[-_ORDINARY:][0], 0)
    return above


def _layout(pool: Pool, positions: Column) -> tuple[Column, Column]:
    """The places of the candidates' neighbours, in a row for each step from `-_REACH` on, and each one's stretch."""
    threads: dict[str | int, int] = {}
    numbers = [threads.setdefault(c.thread or c.key, len(threads)) for c in pool.candidates]
    line = (np.array(numbers, dtype=np.int64) << 32) + positions
    order = np.argsort(line)
    wanted = line + np.arange(-_REACH, _REACH + 1)[:, None]
    found = order[np.searchsorted(line[order], wanted).clip(max=len(pool) - 1)]
    stretches = np.cumsum(np.diff(line[order], prepend=line.min()) > _GAP)
    return np.where(line[found] == wanted, found, -1), stretches[np.argsort(order)]


def _greatest(values: Column, groups: Column) -> Column:
    """For each candidate, the greatest value of its group."""
    order = np.argsort(groups)
    tops = np.maximum.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1)))
    greatest: Column = tops[groups]
    return greatest


def _blandness(pool: Pool, embedded: Column) -> Column:
    """Small talk is close to all the other messages, and so to any query, and says least."""
    if embedded.sum() < _CROWD:
        return np.zeros(len(pool))
    centre = pool.vectors[embedded].sum(0)
    closeness = pool.vectors @ centre / (np.linalg.norm(centre) or 1)
    return np.where(embedded, closeness - closeness[embedded].mean(), 0)
