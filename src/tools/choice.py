"""Choosing among many tools, by what each says of itself and what it has been used for."""

import math
import re
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from cachetools import LRUCache
from sqlalchemy import bindparam, select, update

from ..formats.text import storable
from ..memory.actions import Actions
from ..memory.index.embeddings import pack, unpack
from ..memory.language.words import content_terms
from ..memory.records import Record
from ..memory.store.store import Store
from ..memory.tables.records import records
from ..models.embeddings import Vector, Vectors
from ..settings.secrets import redact
from .tables import tool_uses
from .uses import QUERY_CHARS, USES_KEPT, as_recorded

TOOL = "tool"
_RANKED_KEPT = 256
_DESCRIPTION_WEIGHT = 4  # as many uses
_ENOUGH_USES = 5  # to tell how broad a tool is
WEIGHTS = {"centre": 1.0, "nearest": 0.05, "keywords": 0.6, "breadth": 0.4, "failed": -1.0, "reward": 0.05}
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")
_NEW_USES = (
    select(tool_uses)
    .where(tool_uses.c.namespace == bindparam("namespace"), tool_uses.c.key > bindparam("seen"))
    .order_by(tool_uses.c.key)
)
_KEEP_VECTOR = update(tool_uses).where(tool_uses.c.key == bindparam("row"))


@dataclass
class _Profile:
    terms: Counter[str]
    described: Vector | None = None
    uses: dict[str, tuple[bool, Vector | None]] = field(default_factory=dict)
    breadth: float | None = None
    """How far its uses lie from each other. A broad tool's centre is far from any one of them."""
    length: float | None = None
    """Of its terms' weights. Worked out again when it gets a use, since other tools' uses barely move it."""
    _vectors: tuple[Vector, Vectors, Vectors] | None = None

    def add(self, query: str, ok: bool, vector: Vector | None) -> None:
        self._drop(query if query in self.uses or len(self.uses) < USES_KEPT else next(iter(self.uses)))
        if ok:
            self.terms.update(set(content_terms(query)))
        self.uses[query], self._vectors, self.length = (ok, vector), None, None

    def _drop(self, query: str) -> None:
        if self.uses.pop(query, (False, None))[0]:
            self.terms -= Counter(set(content_terms(query)))

    def closeness(self, vector: Vector | None) -> dict[str, float]:
        if vector is None or self.described is None:
            return {}
        if self._vectors is None:
            good, bad = ([v for ok, v in self.uses.values() if ok == side and v is not None] for side in (True, False))
            centre = _DESCRIPTION_WEIGHT * self.described + sum(good)
            if len(good) >= _ENOUGH_USES:
                self.breadth = 1 - float(np.linalg.norm(centre)) / (_DESCRIPTION_WEIGHT + len(good))
            unit = (centre / (np.linalg.norm(centre) or 1)).astype(np.float32)
            self._vectors = unit, np.stack([self.described, *good]), np.stack([0 * unit, *bad])
        centre, served, failed = self._vectors
        nearest, nearest_failure = float((served @ vector).max()), float((failed @ vector).max())
        # A failure counts only where it is closer to the task than any success.
        return {"centre": float(centre @ vector), "nearest": nearest, "failed": max(0, nearest_failure - nearest)}


class ToolChoice:
    def __init__(self, store: Store, descriptions: Mapping[str, str]) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._seen = 0
        self._ranked: LRUCache[str, Vector | None] = LRUCache(_RANKED_KEPT)  # a run records the query it ranked by
        self._profiles = self._register(descriptions)
        self._holders = Counter(term for profile in self._profiles.values() for term in profile.terms)

    def rank(self, query: str, k: int) -> list[str]:
        vector = self._store.embeddings.embed_query(query)
        figures = Actions(self._store).figures()
        with self._lock:
            self._ranked[as_recorded(query)] = vector
            self._catch_up()
            signals = {name: profile.closeness(vector) for name, profile in self._profiles.items()}
            breadths = {name: p.breadth for name, p in self._profiles.items() if p.breadth is not None}
            usual = sum(breadths.values()) / (len(breadths) or 1)
            for name, match in self._keywords(query).items():
                signals[name] |= {"keywords": match, "breadth": breadths.get(name, usual) - usual}
                signals[name]["reward"] = figures[name].mean - 0.5 if name in figures else 0
        scores = {
            name: sum(WEIGHTS[signal] * value for signal, value in found.items()) for name, found in signals.items()
        }
        return sorted(scores, key=lambda name: -scores[name])[:k]

    def _register(self, descriptions: Mapping[str, str]) -> dict[str, _Profile]:
        """Put the tools that are new or changed into procedural memory."""
        store = self._store
        drafts = {
            name: Record(
                id=f"tool:{name}",
                kind="procedural",
                type=TOOL,
                origin="agent",
                layer="long",
                title=_CAMEL_CASE.sub(" ", name),
                text=storable(redact(f"{name}: {text}")),
                details={"tool": name},
            )
            for name, text in descriptions.items()
        }
        known = store.get_many([draft.id for draft in drafts.values()])
        if changed := [d for d in drafts.values() if d.id not in known or known[d.id].text != d.text]:
            store.add(changed)
        tools = select(records.c.id, records.c.key).where(store.ours, records.c.kind == "procedural")
        with store.database.read() as connection:
            keys = dict(connection.execute(tools.where(records.c.type == TOOL)).all())
            stored = store.embeddings.load(connection, keys.values()) if store.embeddings.embedder else {}
        profiles = {}
        for name, draft in drafts.items():
            chunks = stored.get(keys.get(draft.id, 0))
            vector = store.embeddings.embed_query(f"{draft.title}: {draft.text}") if chunks is None else chunks[0]
            profiles[name] = _Profile(Counter([*set(content_terms(f"{draft.title} {descriptions[name]}"))] * 3), vector)
        return profiles

    def _catch_up(self) -> None:
        """Read the uses that any process has recorded since the last time."""
        with self._store.database.read() as connection:
            rows = connection.execute(_NEW_USES, {"namespace": self._store.namespace, "seen": self._seen}).all()
        ours = [row for row in rows if row.tool in self._profiles]
        bare = [row for row in ours if row.vector is None]
        vectors = self._embedded({row.query for row in bare})
        if made := [{"row": row.key, "vector": pack(v)} for row in bare if (v := vectors[row.query]) is not None]:
            with self._store.database.write() as connection:
                connection.execute(_KEEP_VECTOR, made)
        changed = [self._profiles[name] for name in {row.tool for row in ours}]
        before = Counter(chain.from_iterable(profile.terms for profile in changed))
        for row in ours:
            self._profiles[row.tool].add(row.query, row.ok, unpack(row.vector)[0] if row.vector else vectors[row.query])
        if changed:
            self._holders.update(chain.from_iterable(profile.terms for profile in changed))
            self._holders -= before
        self._seen = rows[-1].key if rows else self._seen

    def _embedded(self, queries: set[str]) -> dict[str, Vector | None]:
        new = sorted(queries - self._ranked.keys())
        made = [None if chunks is None else chunks[0] for chunks in self._store.embeddings.embed(new)]
        return {query: self._ranked.get(query) for query in queries} | dict(zip(new, made, strict=True))

    def _keywords(self, query: str) -> dict[str, float]:
        """The TF-IDF cosine of the query with each tool's description and uses."""
        asked = {term: self._rarity(term) for term in content_terms(query[:QUERY_CHARS]) if term in self._holders}
        scores, length = dict.fromkeys(self._profiles, 0.0), math.hypot(*asked.values())
        for name, profile in self._profiles.items():
            if shared := asked.keys() & profile.terms.keys():
                if profile.length is None:
                    profile.length = math.sqrt(sum(n * self._rarity(term) ** 2 for term, n in profile.terms.items()))
                overlap = math.fsum(math.sqrt(profile.terms[term]) * asked[term] ** 2 for term in shared)
                scores[name] = overlap / (profile.length * length)
        return scores

    def _rarity(self, term: str) -> float:
        return math.log(1 + len(self._profiles) / self._holders[term])
