"""Upstash Vector's documented REST API, in memory. As there, a write is not visible at once."""

import time
from collections import defaultdict

import numpy as np

TOKEN = "upstash-test-token"
_INDEXING_SECONDS = 0.05


class Upstash:
    def __init__(self, dimension=64, similarity="COSINE"):
        self.dimension, self.similarity = dimension, similarity
        self.spaces = defaultdict(dict)
        self.trouble = None

    def __call__(self, asked):
        if self.trouble == "slow":
            time.sleep(1)
        if self.trouble == "down":
            return 503, {"error": "unavailable", "status": 503}
        if asked.headers.get("authorization") != f"Bearer {TOKEN}":
            return 401, {"error": "Unauthorized: Invalid auth token", "status": 401}
        command, _, namespace = asked.path.strip("/").partition("/")
        return {"result": getattr(self, command)(namespace, asked.json)}

    def info(self, *_):
        counts = {
            name: {"vectorCount": len(self._visible(name)), "pendingVectorCount": len(held) - len(self._visible(name))}
            for name, held in list(self.spaces.items())
        }
        totals = {key: sum(count[key] for count in counts.values()) for key in ("vectorCount", "pendingVectorCount")}
        about = {"dimension": self.dimension, "similarityFunction": self.similarity}
        return {**totals, **about, "indexSize": 0, "namespaces": counts, "denseIndex": about | {"embeddingModel": ""}}

    def upsert(self, namespace, vectors):
        self.spaces[namespace] |= {entry["id"]: (np.array(entry["vector"]), time.monotonic()) for entry in vectors}
        return "Success"

    def delete(self, namespace, body):
        return {"deleted": sum(self.spaces[namespace].pop(id, None) is not None for id in body["ids"])}

    def reset(self, namespace, _):
        self.spaces[namespace].clear()
        return "Success"

    def query(self, namespace, body):
        scores = {id: self._score(vector, body["vector"]) for id, vector in self._visible(namespace).items()}
        return [{"id": id, "score": scores[id]} for id in sorted(scores, key=scores.get, reverse=True)[: body["topK"]]]

    def _score(self, one, other):
        if self.similarity == "EUCLIDEAN":
            return 1 / (1 + float(((one - other) ** 2).sum()))
        return (1 + float(one @ other)) / 2

    def _visible(self, namespace):
        held = list(self.spaces.get(namespace, {}).items())
        return {id: vector for id, (vector, at) in held if time.monotonic() - at > _INDEXING_SECONDS}
