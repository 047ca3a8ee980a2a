"""The keyword index of one shelf, kept in the same transaction as its records."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from sqlalchemy import Connection, bindparam, delete, select, union_all

from ...storage.database import Database
from ...storage.lists import among, split
from ..tables.records import vocabulary
from .postings import Postings

RECORDS = " records"  # two entries of the vocabulary that no word can be
LENGTH = " length"
MOST_POSTINGS = 12_000  # read for one query; the commonest terms are left out first, as they tell least

_ON_SHELF = vocabulary.c.shelf == bindparam("shelf")
_AMONG = among(vocabulary.c.term, "terms")
_COUNTS = select(vocabulary.c.term, vocabulary.c.records).where(_ON_SHELF, _AMONG)
_UNUSED = delete(vocabulary).where(_ON_SHELF, _AMONG, vocabulary.c.records <= 0)
# As plain SQL: SQLAlchemy would take longer over each term's row than the database does.
_ADDING = (
    "INSERT INTO vocabulary (shelf, term, ending, records) VALUES (?, ?, ?, ?) "
    "ON CONFLICT (shelf, term) DO UPDATE SET records = vocabulary.records + excluded.records"
)
_TERMS = select(vocabulary.c.term).where(_ON_SHELF)
_BY_EITHER_END = union_all(
    _TERMS.where(vocabulary.c.term.between(bindparam("first"), bindparam("last"))),
    _TERMS.where(vocabulary.c.ending == bindparam("ending")),
)
_ANY_TITLE = _TERMS.where(vocabulary.c.term.between("=", ">")).limit(1)
_BY_TRIGRAMS = _TERMS.where(vocabulary.c.term.bool_op("%")(bindparam("term")))


class KeywordIndex:
    def __init__(self, database: Database, postings: Postings, shelf: str) -> None:
        self._database = database
        self._postings = postings
        self._shelf = shelf

    def add(self, connection: Connection, terms: Mapping[int, str]) -> None:
        self._postings.add(connection, {key: (self._shelf, text) for key, text in terms.items()})
        self._count(connection, terms.values(), +1)

    def remove(self, connection: Connection, terms: Mapping[int, str]) -> None:
        self._postings.remove(connection, {key: (self._shelf, text) for key, text in terms.items()})
        connection.execute(_UNUSED, {"shelf": self._shelf, "terms": self._count(connection, terms.values(), -1)})

    def counts(self, connection: Connection, terms: Collection[str]) -> dict[str, int]:
        """In how many records each of `terms` occurs. Those in none are left out."""
        return dict(connection.execute(_COUNTS, {"shelf": self._shelf, "terms": terms}).all()) if terms else {}

    def may_have_titles(self, connection: Connection) -> bool:
        # PostgreSQL's collations do not keep the terms of titles together.
        return not self._database.is_sqlite or connection.scalar(_ANY_TITLE, {"shelf": self._shelf}) is not None

    def holders(self, connection: Connection, terms: Sequence[str], limit: int) -> list[int]:
        """The newest records that hold all of `terms`. The caller checks each against SQL."""
        return sorted(split(self._postings.holders(connection, self._shelf, terms, limit)), reverse=True)

    def best_holders(
        self, connection: Connection, weights: Mapping[str, float], counts: Mapping[str, int]
    ) -> Iterator[int]:
        """The records with the greatest weight of these terms first, and among equals the newest."""
        import numpy as np

        rarest_first = sorted((term for term in weights if term in counts), key=counts.__getitem__)
        totals = accumulate(map(counts.__getitem__, rarest_first))
        read = rarest_first[: max(1, sum(total <= MOST_POSTINGS for total in totals))]
        limits = [MOST_POSTINGS if counts[term] > MOST_POSTINGS else None for term in read]
        found = (
            self._postings.holders(connection, self._shelf, [t], limit) for t, limit in zip(read, limits, strict=True)
        )
        postings = [np.fromstring(keys, np.int64, sep=",") for keys in found]
        keys = np.concatenate([np.zeros(0, np.int64), *postings])
        order = np.argsort(keys, kind="stable")  # which only has to merge the sorted runs
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        gains = np.repeat([weights[term] for term in read], list(map(len, postings)))[order]
        return map(int, keys[order][firsts][np.argsort(np.add.reduceat(gains, firsts), kind="stable")[::-1]])

    def respelled(self, connection: Connection, term: str) -> str | None:
        """The known term that `term` is probably a misspelling of."""
        from rapidfuzz import distance, process

        values = {"shelf": self._shelf, "first": term[:2], "last": f"{term[:2]}\uffff", "ending": _ending(term)}
        query = _BY_EITHER_END if self._database.is_sqlite else _BY_TRIGRAMS
        near = [known for (known,) in connection.execute(query, values | {"term": term}) if known.isalpha()]
        best = process.extractOne(term, near, scorer=distance.OSA.distance, score_cutoff=1 + (len(term) > 7))
        return best[0] if best else None

    def _count(self, connection: Connection, texts: Iterable[str], sign: int) -> Counter[str]:
        counts: Counter[str] = Counter()
        for text in texts:
            terms = text.split()
            counts.update({*terms, RECORDS})
            counts[LENGTH] += len(terms)
        mark = "?" if self._database.is_sqlite else "%s"
        rows = [(self._shelf, term, _ending(term), sign * count) for term, count in counts.items()]
        connection.exec_driver_sql(_ADDING.replace("?", mark), rows)
        return counts


def _ending(term: str) -> str:
    return term[-3:]
