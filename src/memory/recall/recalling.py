"""Recall as every interface does it: over shared namespaces, under the agent's beliefs, and counted as use."""

from ..beliefs import Beliefs
from ..records import Hit
from ..store.store import Store
from ..tables.records import records
from .listing import browse
from .scope import filters
from .search import MAX_HITS, Search

_USED_HITS = 3
_REFRESHED_HITS = 10  # these may be what was wanted, so they must not fade; but they earn nothing
_CLOSE_SHARE = 0.7  # of the best score; lower hits only fill the list
_LASTING = records.c.layer != "working"


def recall(store: Store, search: Search, *, counts_as_use: bool = True) -> list[Hit]:
    rules = Beliefs(store).rules_for(search.query)
    wider = search.model_copy(update={"k": search.k * 3 + 10}) if rules and search.k else search
    hits = rank(store, wider)
    for namespace in store.shared if "document" not in search.kind and search.keys is None else ():
        theirs = wider.model_copy(update={"where": (*search.where, _LASTING)})
        for hit in rank(store.in_namespace(namespace), theirs):
            hit.reasons.append(f"shared from {namespace}")
            hits.append(hit)
    hits = sorted(rules.applied(hits), key=lambda hit: -hit.score)[: search.k]
    if counts_as_use:
        for place, hit in enumerate(hits[:_REFRESHED_HITS]):
            if hit.namespace == store.namespace and hit.score >= _CLOSE_SHARE * hits[0].score > 0:
                store.uses.note([hit.id], times=int(place < _USED_HITS))
    return hits


def rank(store: Store, search: Search) -> list[Hit]:
    """The best hits of one namespace. It changes nothing."""
    search = search.with_inline_filters().model_copy(update={"k": min(search.k, MAX_HITS)})
    if not search.query.strip() and search.vector is None:
        # Filters alone list what passes them. No query and no filter finds nothing.
        return browse(store, search) if search.keys is not None or list(filters(store.namespace, search)) else []
    if len(search.kind) == 1 and not store.has(search.kind[0]):
        return []  # else every match of another kind would be read, and refused
    from .ranking import ranked_hits  # NumPy loads with the first query

    return ranked_hits(store, search)
