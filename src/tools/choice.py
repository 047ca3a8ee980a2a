"""Choosing among many tools, by what each says of itself and what it has been used for."""

import math
import re
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import bindparam, delete, select, update

from ..memory.actions import Actions
from ..memory.index.embeddings import pack, unpack
from ..memory.language.words import content_terms
from ..memory.records import Record
from ..memory.store.store import Store
from ..memory.tables.records import records
from ..models.embeddings import Vector, Vectors
from ..redaction import redact
from ..text import digest, storable
from .tables import tool_uses

TOOL = "tool"
_USES_KEPT = 100  # for each tool
_QUERY_CHARS = 1000
_DESCRIPTION_WEIGHT = 4  # as many uses
_ENOUGH_USES = 5  # to tell how broad a tool is
WEIGHTS = {"centre": 1.0, "nearest": 0.05, "keywords": 0.6, "breadth": 0.4, "failed": -1.0, "reward": 0.05}
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")
_OF_TOOL = select(tool_uses.c.key).where(*(tool_uses.c[name] == bindparam(name) for name in ("namespace", "tool")))
_SAME = _OF_TOOL.where(tool_uses.c.id == bindparam("id"))
_OLDEST = _OF_TOOL.where(tool_uses.c.id != bindparam("id")).order_by(tool_uses.c.key.desc()).offset(_USES_KEPT - 1)
_MAKE_ROOM = delete(tool_uses).where(tool_uses.c.key.in_(_SAME) | tool_uses.c.key.in_(_OLDEST))


@dataclass
class _Profile:
    terms: Counter[str]
    described: Vector | None = None
    uses: dict[str, tuple[bool, Vector | None]] = field(default_factory=dict)
    breadth: float | None = None
    """How far its uses lie from each other. A broad tool's centre is far from any one of them."""
    _vectors: tuple[Vector, Vectors, Vectors] | None = None

    def add(self, query: str, ok: bool, vector: Vector | None) -> None:
        was_ok = self.uses.get(query, (False, None))[0]
        if ok != was_ok:
            (self.terms.update if ok else self.terms.subtract)(set(content_terms(query)))
        self.uses[query], self._vectors = (ok, vector), None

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
        self._ours = tool_uses.c.namespace == store.namespace
        self._lock = threading.Lock()
        self._seen = 0
        self._postings: dict[str, tuple[float, dict[str, float]]] | None = None
        self._profiles = self._register(descriptions)

    def rank(self, query: str, k: int) -> list[str]:
        vector = self._store.embeddings.embed_query(query)
        figures = Actions(self._store).figures()
        with self._lock:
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

    def record(self, query: str, name: str, ok: bool) -> None:
        """Its embedding waits for the next `rank`, which an agent with few tools never needs."""
        text = storable(redact(query[:_QUERY_CHARS]))
        row = {"namespace": self._store.namespace, "id": digest(name, text), "tool": name, "ok": ok, "query": text}
        with self._store.database.write() as connection:
            connection.execute(_MAKE_ROOM, row)
            connection.execute(self._store.database.upsert(tool_uses), row)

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
            new = select(tool_uses).where(self._ours, tool_uses.c.key > self._seen).order_by(tool_uses.c.key)
            rows = connection.execute(new).all()
        self._seen = max([self._seen, *(row.key for row in rows)])
        rows = [row for row in rows if row.tool in self._profiles]
        bare = [row for row in rows if row.vector is None]
        embedded = zip(bare, self._store.embeddings.embed([row.query for row in bare]), strict=True)
        made = {row.key: pack(chunks[0]) for row, chunks in embedded if chunks is not None}
        if made:
            with self._store.database.write() as connection:
                filling = update(tool_uses).where(tool_uses.c.key == bindparam("row"))
                connection.execute(filling, [{"row": key, "vector": vector} for key, vector in made.items()])
        for row in rows:
            self._postings = None
            data = row.vector or made.get(row.key)
            self._profiles[row.tool].add(row.query, row.ok, unpack(data)[0] if data else None)

    def _keywords(self, query: str) -> dict[str, float]:
        """The TF-IDF cosine of the query with each tool's description and uses."""
        self._postings = postings = self._postings or _postings(self._profiles)
        asked = [postings[term] for term in set(content_terms(query[:_QUERY_CHARS])) if term in postings]
        scores, length = dict.fromkeys(self._profiles, 0.0), math.hypot(*(rarity for rarity, _ in asked))
        for rarity, holders in asked:
            for name, weight in holders.items():
                scores[name] += rarity * weight / length
        return scores


def _postings(profiles: Mapping[str, _Profile]) -> dict[str, tuple[float, dict[str, float]]]:
    """Each term's rarity, and its weight in each tool that has it."""
    holders = Counter(term for profile in profiles.values() for term in +profile.terms)
    postings: dict[str, tuple[float, dict[str, float]]] = {
        term: (math.log(1 + len(profiles) / count), {}) for term, count in holders.items()
    }
    for name, profile in profiles.items():
        weights = {term: math.sqrt(times) * postings[term][0] for term, times in (+profile.terms).items()}
        length = math.hypot(*weights.values())
        for term, weight in weights.items():
            postings[term][1][name] = weight / length
    return postings
