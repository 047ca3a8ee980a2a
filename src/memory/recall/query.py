"""A query, read against one shelf's vocabulary."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from ...system import clock
from ..index.keywords import LENGTH, RECORDS, KeywordIndex
from ..language.names import inner_names
from ..language.periods import Period, periods, without_relative_periods
from ..language.words import content_terms, content_words, possible_names, stem, words

_LONGEST = 4000  # characters that are read
_MOST_TERMS = 64
_MOST_PERIODS = 4
_NAMES_WITHIN = 600
_MOST_RESPELLED = 3
_UNKNOWN_WORD = 0.5  # of the weight of the rarest word
_ASKS_WHEN = re.compile(r"\W*(when|how long|(what|which) (year|month|day|date))\b", re.I)


@dataclass(frozen=True)
class Query:
    text: str
    words: dict[str, str]
    """Each term, with the word that it came from."""
    titles: list[str]
    """The titles, subjects and aliases of memories that it names."""
    periods: list[Period]
    counts: dict[str, int]
    """In how many records each of its terms occurs. Those in none are left out."""
    records: int
    mean_length: float
    has_titles: bool
    """False if no memory of the shelf has a title, which saves looking for one."""

    def rarity(self, count: int) -> float:
        return math.log(1 + (max(self.records - count, 0) + 0.5) / (count + 0.5))

    def weight(self, term: str) -> float:
        return self.rarity(self.counts.get(term, 0))

    def sureness(self, title: str) -> float:
        """That it means a memory with this title. A name that is common, or also an everyday word, says little."""
        weight = sum(self.weights.get(term, 0) for term in content_terms(title[1:].replace("_", " ")))
        return min(1.0, weight / (1.5 * self.rarity(1))) / math.sqrt(self.counts[title])

    @cached_property
    def weights(self) -> dict[str, float]:
        """Of the words that some memory holds."""
        return {term: self.weight(term) for term in self.words if term in self.counts}

    @cached_property
    def total_weight(self) -> float:
        """Words that no memory holds count too, or one chance word in common would look like a full match."""
        unknown = len(self.words) - len(self.weights)
        return sum(self.weights.values()) + _UNKNOWN_WORD * unknown * self.rarity(1) or 1

    @property
    def asks_when(self) -> bool:
        return bool(_ASKS_WHEN.match(self.text))

    @property
    def unknown_names(self) -> float:
        """The share of the names in it that no memory holds."""
        named = set(map(stem, inner_names(self.text[:_NAMES_WITHIN]))) & self.words.keys()
        return len(named - self.counts.keys()) / max(len(named), 1)


def read_query(connection: Connection, index: KeywordIndex, text: str) -> Query:
    text = text[:_LONGEST]
    content = content_words(without_relative_periods(text)) or content_words(text) or words(text)
    terms = {stem(word): word for word in content[:_MOST_TERMS]}
    has_titles = index.may_have_titles(connection)
    names = set(possible_names(text[:_NAMES_WITHIN]) if has_titles else ())
    named_periods = periods(text, clock.local_now().date())[:_MOST_PERIODS]
    days = {term for period in named_periods for term in period.terms | period.adjacent_terms}
    counts = index.counts(connection, {RECORDS, LENGTH, *terms, *names, *days})
    unknown = [term for term, word in terms.items() if term not in counts and _may_be_misspelt(word)]
    for term in unknown[:_MOST_RESPELLED]:
        if (known := index.respelled(connection, term)) and known not in terms:
            terms[known] = terms.pop(term)
            counts |= index.counts(connection, [known])
    records = counts.pop(RECORDS, 0)
    mean_length = counts.pop(LENGTH, 1) / max(records, 1)
    titles = longest_names(names & counts.keys())
    return Query(text, terms, titles, named_periods, counts, records, mean_length, has_titles)


def longest_names(names: set[str]) -> list[str]:
    """ "New York Times" does not also name "New York"."""
    padded = {name: f"_{name[1:]}_" for name in names}
    return sorted(name for name in names if not any(padded[name] in padded[other] for other in names - {name}))


def _may_be_misspelt(word: str) -> bool:
    return len(word) >= 5 and word.isalpha()
