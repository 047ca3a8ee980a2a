"""Memories by their filters alone, with no ranking."""

from sqlalchemy import select

from ..language.words import terms
from ..records import Hit, Status
from ..store.rows import is_live
from ..store.store import Store
from ..tables.records import records
from .hits import Choice, load_hits
from .scope import filters, holding
from .search import Search

_MOST_WORDS = 20


def browse(store: Store, search: Search, status: Status | None = None, offset: int = 0) -> list[Hit]:
    """The newest that pass the filters and hold the query's words, up to the `k`th. Any status can be listed."""
    where = [store.ours, records.c.kind.in_(search.kind), *filters(store.namespace, search), *search.where]
    where += [records.c.status == status if status else is_live(search.as_of)]
    where += holding(terms(search.query)[:_MOST_WORDS])
    query = select(records.c.key).where(*where).order_by(records.c.at.desc(), records.c.key.desc())
    with store.database.read() as connection:
        keys = connection.scalars(query if search.keys is not None else query.limit(search.k))
        wanted = [key for key in keys if search.keys is None or key in search.keys][offset : search.k]
    return load_hits(store, [Choice(key) for key in wanted])
