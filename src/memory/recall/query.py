"""A query, read against one shelf's vocabulary."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from sqlalchemy import Connection

from ... import clock
from ..index.keywords import LENGTH, RECORDS, KeywordIndex
from ..language.periods import Period, periods
from ..language.words import STOP_WORDS, possible_names, stem, words
from .search import Search

_LONGEST = 4000  # characters that are read
_MOST_TERMS = 64
_NAMES_WITHIN = 600
_MOST_RESPELLED = 3
_FILTER = re.compile(r"(?<!\S)(type|tag):(\S+)")
_ASKS_WHEN = re.compile(r"^\W*(when|how long|(what|which) (year|month|day|date))\b", re.I)


def with_inline_filters(search: Search) -> Search:
    """`type:error github` is the query `github` among memories of the type `error`."""
    found = _FILTER.findall(search.query)
    if not found:
        return search
    changes = {
        "query": _FILTER.sub("", search.query).strip(),
        "type": search.type or next((value for name, value in found if name == "type"), None),
        "tags": (*search.tags, *(value for name, value in found if name == "tag")),
    }
    return search.model_copy(update=changes)


@dataclass
class Query:
    text: str
    records: int = 0
    mean_length: float = 1
    counts: dict[str, int] = field(default_factory=dict)
    """In how many records each term occurs."""
    words: dict[str, str] = field(default_factory=dict)
    """Each term, with the word that it came from."""
    pairs: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    periods: list[Period] = field(default_factory=list)
    asks_when: bool = False

    def rarity(self, count: int) -> float:
        return math.log(1 + (max(self.records - count, 0) + 0.5) / (count + 0.5))

    def weight(self, term: str) -> float:
        return self.rarity(self.counts.get(term, 0))


def read_query(connection: Connection, index: KeywordIndex, text: str) -> Query:
    text = text[:_LONGEST]
    found = words(text)
    content = [word for word in found if word not in STOP_WORDS] or found
    query = Query(text, periods=periods(text, clock.now().date())[:4], asks_when=bool(_ASKS_WHEN.match(text)))
    query.words = {stem(word): word for word in content[:_MOST_TERMS]}
    query.pairs = [
        f" {a} {b} " for a, b in pairwise(map(stem, found[: 2 * _MOST_TERMS])) if {a, b} <= query.words.keys()
    ]
    names = set(possible_names(text[:_NAMES_WITHIN]))
    days = {term for period in query.periods for term in period.terms | period.following_terms}
    query.counts = index.counts(connection, {RECORDS, LENGTH, *query.words, *names, *days})
    query.records = query.counts.pop(RECORDS, 0)
    query.mean_length = query.counts.pop(LENGTH, 1) / max(query.records, 1)
    query.names = longest_names(names & query.counts.keys())
    unknown = [term for term, word in query.words.items() if term not in query.counts and _may_be_misspelt(word)]
    for term in unknown[:_MOST_RESPELLED]:
        if (known := index.respelled(connection, term)) and known not in query.words:
            query.words[known] = query.words.pop(term)
            query.counts |= index.counts(connection, [known])
    return query


def longest_names(names: set[str]) -> list[str]:
    """ "New York Times" does not also name "New York"."""
    padded = {name: f"_{name[1:]}_" for name in names}
    return sorted(name for name in names if not any(padded[name] in padded[other] for other in names - {name}))


def _may_be_misspelt(word: str) -> bool:
    return len(word) >= 5 and word.isalpha()
