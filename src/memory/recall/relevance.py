"""How likely a candidate is to bear on the query at all. Unlike a score, it does not depend on the competition."""

from collections.abc import Mapping

import numpy as np

from .features import Column
from .pool import Pool

_SECOND_HAND = 0.8  # of what a message gets from those before it, or a memory from the one that leads to it
_UNKNOWN_NAMES = 0.2  # is lost when the query is about people or things that no memory names


def relevance_of(pool: Pool, signals: Mapping[str, Column]) -> Column:
    """From 0 to 1. Each sign of a match removes its own share of the doubt that is left."""
    # In a small store a word's weight says little, so the plain count of the words is taken too.
    counted = pool.holds.sum(1) / (len(pool.query.words) + 1) * pool.strength
    words = np.max([signals["coverage"], counted, _SECOND_HAND * signals["lead"]], axis=0)
    signs = [
        pool.meaning,
        # A few words in common that the meaning does not bear out are mostly chance.
        np.where(pool.is_embedded, 0.8 * words**2, words),
        0.5 * signals["title"],
        0.15 * signals["time"],
        0.1 * signals["actor"],
    ]
    direct = 1 - np.prod(1 - np.clip(signs, 0, 1), axis=0)
    led_to = np.max([signals["named"], 0.7 * signals["bridge"], signals["link"]], axis=0)
    either = np.maximum(direct, _SECOND_HAND * led_to * direct.max())
    relevance: Column = (either * (1 - _UNKNOWN_NAMES * pool.query.unknown_names)).round(4)
    return relevance
