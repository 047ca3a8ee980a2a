"""Text as search terms. Indexing and querying share these rules, so no database's syntax ever sees user text."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

_LONGEST_TERM = 40
_LONGEST_NAME = 10  # words
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts that are indexed by character pairs
_LETTERS = rf"(?:[^\W_{_UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff])++"  # Indic vowel signs are not `\w`
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|({_LETTERS}(?:[-_./:@]{_LETTERS})*(?:\+\+|#(?!\w))?)")
_JOINER = re.compile(r"[-_./:@]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_POSSESSIVE = re.compile(r"['’](?<=\w.)s\b")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "‑": "-", "‐": "-"})
_CAPITAL = r"[^\W_a-z][\w'’.-]*"
_CAPITALISED = re.compile(rf"(?<!\w){_CAPITAL}(?:,? (?:[a-z]{{1,4}} ){{0,2}}{_CAPITAL}){{0,30}}")
_QUALIFIER = re.compile(r"\s*\([^()]*\)\s*$")
_NEGATION = re.compile(r"\b(?:not|no|never|none|nobody|nothing|neither|nor|without|cannot|except)\b|n['’]t\b", re.I)

_COMMON = """a an the and or but of in on at to for from by with as into about is are was were be been being am do does
did done has have had having it its this that these those there here i me my we us our you your he him his she her they
them their what which who whom whose when where why how would could should can will shall might than then so also too
very just any some such s t d m ll re ve"""
STOP_WORDS = frozenset(_COMMON.split())

# Questions use the present ("did she buy") and memories the past ("bought"), which no stemmer connects.
_IRREGULAR = """become became,begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,
child children,choose chose chosen,come came,draw drew drawn,drink drank,drive drove driven,eat ate eaten,fall fell,
feel felt,find found,fly flew flown,forget forgot forgotten,get got gotten,give gave given,go went gone,grow grew grown,
hear heard,hold held,keep kept,know knew known,lead led,lose lost,make made,meet met,pay paid,ride rode ridden,run ran,
say said,see saw seen,sell sold,send sent,sing sang sung,sleep slept,speak spoke spoken,spend spent,steal stole stolen,
swim swam,take took taken,teach taught,tell told,think thought,wear wore worn,win won,write wrote written"""
_PRESENT = {past: present for present, *forms in map(str.split, _IRREGULAR.split(",")) for past in forms}

_stemmers = threading.local()  # a stemmer keeps state


def fold(text: str) -> str:
    """`text` without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_PLAIN_LETTERS)


def words(text: str) -> list[str]:
    """The folded words of `text` in order. `node-07` gives `node`, `07` and `node07`."""
    found: list[str] = []
    for run, token in _TOKEN.findall(_POSSESSIVE.sub("", fold(text))):
        if token.isalnum():
            found.append(token)
        elif run:
            found += [*run, *map(str.__add__, run, run[1:])]
        elif len(parts := _JOINER.split(token)) > 1:
            found += [*parts, "".join(parts)]
        else:
            found += parts
    return found


def in_words(name: str) -> str:
    """A name from code, such as `order_id` or `orderId`, with spaces between its words."""
    return re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", name)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(_PRESENT.get(word, word)[:_LONGEST_TERM]))


def terms(text: str) -> list[str]:
    return list(map(stem, words(text)))


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def content_terms(text: str) -> list[str]:
    return [stem(word) for word in content_words(text)]


def mentions(text: str, phrase: str) -> bool:
    """Whether `text` holds the words of `phrase` in a row, in any inflection."""
    wanted = terms(phrase)
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(terms(text))} "


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def name_term(name: str) -> str:
    """The term under which a title or an entity is found: `Lyon (city)` gives `=lyon`."""
    return _as_name(words(_QUALIFIER.sub("", name[:300]) or name))


def possible_names(text: str) -> Iterator[str]:
    """The name terms of every run of words in `text`."""
    found = words(text)
    for start, first in enumerate(found):
        if first not in STOP_WORDS:
            yield _as_name([first])
        for end in range(start + 2, min(start + _LONGEST_NAME, len(found)) + 1):
            yield _as_name(found[start:end])


def capitalised_names(text: str) -> Iterator[str]:
    """The same, for only the runs that are written as names are."""
    for run in _CAPITALISED.findall(text):
        yield from possible_names(run)


def _as_name(parts: list[str]) -> str:
    return f"={'_'.join(parts)}"[: 3 * _LONGEST_TERM]
