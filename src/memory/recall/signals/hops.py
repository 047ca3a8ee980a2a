"""The second step of a two-step question: memories that the best ones name, share a rare name with, or link to."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, select, union_all

from ....formats.text import shorten
from ....storage.lists import among
from ....storage.schema import AnyRow
from ...index.keywords import KeywordIndex
from ...language.names import proper_words
from ...language.periods import CALENDAR_WORDS
from ...language.words import capitalised_names, stem
from ...tables.records import links, records
from ..features import Column
from ..pool import Pool
from ..query import longest_names
from ..scope import Candidate

MOST_REACHED = 30
_SEEDS = 3
_READ = 2000  # characters of a seed that are searched for names
_BRIDGE_HOLDERS = 30  # a name that more records hold links nothing in particular
_CALENDAR = frozenset(map(stem, CALENDAR_WORDS))  # capitalised, but no link between two memories
_UNFOLLOWED = ("supersedes", "merged", "evidence")

_LINKED = union_all(
    *(
        select(here, links.c.type, records.c.key)
        .join(records, (records.c.namespace == links.c.namespace) & (records.c.id == there))
        .where(links.c.namespace == bindparam("namespace"), among(here, "ids"))
        .where(*(links.c.type != type for type in _UNFOLLOWED))
        for here, there in ((links.c.source, links.c.target), (links.c.target, links.c.source))
    )
).limit(MOST_REACHED)


class Hops:
    """Where the best matches of a pool lead."""

    def __init__(self, connection: Connection, index: KeywordIndex, namespace: str, pool: Pool) -> None:
        query = pool.query
        seeds = {place: pool.candidates[place] for place in pool.best(_SEEDS) if pool.match[place] > 0}
        names = {
            place: set(capitalised_names(seed.text[:_READ]) if query.has_titles else ())
            for place, seed in seeds.items()
        }
        bridges = {place: _proper_terms(seed) - query.words.keys() for place, seed in seeds.items()}
        counts = index.counts(connection, set().union(*names.values(), *bridges.values()))
        self._seeds = seeds
        self._names = {place: longest_names(found & counts.keys()) for place, found in names.items()}
        self._bridges = {
            p: [t for t in found if 1 < counts.get(t, 0) <= _BRIDGE_HOLDERS] for p, found in bridges.items()
        }
        values = {"namespace": namespace, "ids": [seed.id for seed in seeds.values()]}
        self._links: Sequence[AnyRow] = connection.execute(_LINKED, values).all()
        self.linked = [row.key for row in self._links]
        self.counts = counts
        self.weights = {term: query.rarity(counts[term]) for found in self._bridges.values() for term in found}
        """Of the terms that lead on."""
        self.weights |= {name: 3 * query.rarity(counts[name]) for found in self._names.values() for name in found}
        self.reasons: dict[int, dict[str, str]] = defaultdict(dict)
        """For a candidate's place and a signal, what led to it. `signals` fills it."""

    def signals(self, pool: Pool) -> dict[str, Column]:
        found = {signal: np.zeros(len(pool)) for signal in ("named", "bridge", "link")}
        strength = {place: pool.match[place] + 0.5 * pool.titled[place] for place in self._seeds}

        def lead(source: int, signal: str, reached: Column, how: str) -> None:
            seed, gains = self._seeds[source], reached * (strength[source] / max(strength.values())) ** 4
            gains[source] = 0
            for place in np.flatnonzero(gains > found[signal]).tolist():
                found[signal][place] = gains[place]
                self.reasons[place][signal] = f'{how} "{shorten((seed.title or seed.text)[:_READ], 40)}"'

        alone = np.array([candidate.thread is None for candidate in pool.candidates])
        for source, seed in self._seeds.items():
            for name in (name for name in self._names[source] if f" {name} " not in seed.terms):
                lead(source, "named", pool.has(name) / self.counts[name] ** 0.5, "named by")
            for term in self._bridges[source]:
                rarity = self.weights[term] / pool.query.rarity(1)
                lead(source, "bridge", (pool.has(term) & alone) * rarity, "shares a name with")
            for _, type, key in (link for link in self._links if link[0] == seed.id):
                lead(source, "link", np.array([c.key == key for c in pool.candidates]), f"linked ({type}) to")
        return found


def _proper_terms(seed: Candidate) -> set[str]:
    """In a chat, names are mostly those of the speakers, and the thread is the better link."""
    return set() if seed.thread else set(map(stem, proper_words(seed.text[:_READ]))) - _CALENDAR
