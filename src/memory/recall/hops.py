"""The second step of a two-step question: memories that the best ones name, share a rare name with, or link to."""

import math
from collections.abc import Sequence

from sqlalchemy import bindparam, select, union_all

from ...storage.database import AnyRow
from ...storage.lists import among
from ...text import shorten
from ..language.names import proper_words
from ..language.words import capitalised_names, stem
from ..tables.records import links, records
from .pool import Candidate, Pool
from .query import longest_names
from .signals import best

_SEEDS = 3
_READ = 2000  # characters of a seed that are searched for names
_BRIDGE_HOLDERS = 30  # a name that more records hold links nothing in particular
_ADMITTED = 30
_UNFOLLOWED = ("supersedes", "merged", "evidence")

_TEXTS = select(records.c.key, records.c.title, records.c.text).where(among(records.c.key, "keys"))
_LINKED = union_all(
    *(
        select(here, links.c.type, records.c.key)
        .join(records, (records.c.namespace == links.c.namespace) & (records.c.id == there))
        .where(links.c.namespace == bindparam("namespace"), among(here, "ids"))
        .where(*(links.c.type != type for type in _UNFOLLOWED))
        for here, there in ((links.c.source, links.c.target), (links.c.target, links.c.source))
    )
).limit(_ADMITTED)


class Hops:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._seeds = [seed for seed in best(pool, _SEEDS) if seed.base > 0]
        self._names: dict[int, list[str]] = {}
        self._bridges: dict[int, set[str]] = {}
        self._labels: dict[int, str] = {}
        self._counts: dict[str, int] = {}
        self._linked: Sequence[AnyRow] = ()

    def admit(self) -> None:
        pool, seeds = self._pool, self._seeds
        if not seeds:
            return
        rows: Sequence[AnyRow] = pool.connection.execute(_TEXTS, {"keys": [seed.key for seed in seeds]}).all()
        names = {key: set(capitalised_names(text[:_READ])) for key, _, text in rows}
        # In a chat, names are mostly those of the speakers, and the thread is the better link.
        alone = [(key, text) for key, _, text in rows if pool.candidates[key].thread is None]
        bridges = {key: set(map(stem, proper_words(text[:_READ]))) - pool.query.words.keys() for key, text in alone}
        self._labels = {key: shorten(title or text, 40) for key, title, text in rows}
        counts = self._counts = pool.index.counts(pool.connection, set().union(*names.values(), *bridges.values()))
        self._names = {key: longest_names(found & counts.keys()) for key, found in names.items()}
        self._bridges = {key: {t for t in ts if 1 < counts.get(t, 0) <= _BRIDGE_HOLDERS} for key, ts in bridges.items()}
        weights = {term: pool.query.rarity(counts[term]) for terms in self._bridges.values() for term in terms}
        weights |= {name: 3 * pool.query.rarity(counts[name]) for found in self._names.values() for name in found}
        values = {"namespace": pool.store.namespace, "ids": [seed.id for seed in seeds]}
        self._linked = pool.connection.execute(_LINKED, values).all()
        reached = pool.holders_of(weights | pool.weights, counts | pool.query.counts, _ADMITTED) if weights else []
        pool.admit([*reached, *(row.key for row in self._linked)])

    def score(self) -> None:
        standing = {seed.key: seed.base + 0.5 * seed.signals.get("title", 0) for seed in self._seeds}
        for seed in self._seeds:
            trust = (standing[seed.key] / max(standing.values())) ** 4
            others = [candidate for candidate in self._pool.candidates.values() if candidate is not seed]
            if seed.key in self._labels:
                self._spread(seed, trust, others)
            for id, type, key in self._linked:
                if id == seed.id and (candidate := self._pool.candidates.get(key)):
                    _raise(candidate, "link", trust, f'linked ({type}) to "{self._labels.get(seed.key)}"')

    def _spread(self, seed: Candidate, trust: float, others: list[Candidate]) -> None:
        pool, label = self._pool, self._labels[seed.key]
        rarest = pool.query.rarity(1)
        bridges = {f" {t} ": pool.query.rarity(self._counts[t]) / rarest for t in self._bridges.get(seed.key, ())}
        names = [name for name in self._names[seed.key] if not seed.has(name)]
        for candidate in others if names or bridges else ():
            for name in filter(candidate.has, names):
                _raise(candidate, "named", trust / math.sqrt(self._counts[name]), f'named by "{label}"')
            if candidate.thread is None and (shared := [w for term, w in bridges.items() if term in candidate.terms]):
                _raise(candidate, "bridge", trust * max(shared), f'shares a name with "{label}"')


def _raise(candidate: Candidate, signal: str, value: float, note: str) -> None:
    if value > candidate.signals.get(signal, 0):
        candidate.signals[signal], candidate.notes[signal] = value, note
