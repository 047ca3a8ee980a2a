"""The things that a sentence names: its subject, its values and what it lists."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ...memory.language.words import STOP_WORDS, content_words, stem, terms
from ...procedures.source import values
from .commands import LONGEST_GOAL
from .verbs import ASKING

T = TypeVar("T")

CODE = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<![\w-])(?<!\d:)(?=[\w-]*\d)\w+(?:-\w+)*(?!\w|:\d)")
CALENDAR = frozenset(terms("today tomorrow yesterday now date day weekday week month year time"))
JOINS = re.compile(r",? (?:and|or|than|vs\.?|versus) |, ", re.I)
_VAGUE = CALENDAR.union(terms("many much number one all tell know need whether if not please"))
_ASKING_ONLY = ASKING - {"list", "track", "work"}
_PARTICLES = frozenset(["more", "less", "fewer", "off", "out"])
_LONGEST_SPAN = 4  # words
_NEAR = 3  # words


def subject_of(text: str) -> set[str]:
    return {stem(word) for word in content_words(text) if word not in _ASKING_ONLY} - _VAGUE


def read_all(text: str, reader: Callable[[str], set[T]]) -> Iterator[tuple[str, set[T]]]:
    """The longest runs of words that `reader` can read, each with the word before it."""
    tokens = [re.sub(r"['’]s$", "", word.strip('$€£()"“”,;?!%°').rstrip(".")) for word in text[:LONGEST_GOAL].split()]
    at = 0
    while at < len(tokens):
        sizes = range(min(_LONGEST_SPAN, len(tokens) - at), 0, -1)
        size, found = next(((n, got) for n in sizes if (got := reader(" ".join(tokens[at : at + n])))), (1, set()))
        if found:
            yield tokens[at - 1].lower() if at else "", found
        at += size


def numbers_in(text: str) -> list[float]:
    return [number for _, found in read_all(text, values.numbers) for number in found]


def set_against(value: str, text: str, ignored: set[str]) -> list[str]:
    """What a question names beside `value`: "Mira or Jonas", "is the hall colder than the attic"."""
    parts = JOINS.split(text)
    place = next((n for n, part in enumerate(parts) if value.lower() in part.lower()), None)
    if place is None:
        return []
    start = parts[place].lower().index(value.lower())
    is_name = parts[place][start].isupper()
    found = [" ".join(_phrase(part.split(), ignored, is_name)) for part in parts[place + 1 :]]
    if place and len(parts[place][:start].split()) < _NEAR:
        before = re.sub(r" \w+er$", "", parts[place - 1]) if f"{parts[place - 1]} than" in text else parts[place - 1]
        found.append(" ".join(_phrase(before.split()[:0:-1], ignored, is_name)[::-1]))
    return list(filter(None, found))


def listed_after(value: str, text: str, ignored: set[str]) -> list[str]:
    """The rest of a plain list that begins with `value`: "bread, butter and eggs"."""
    found = re.search(rf"({re.escape(value)})((?:, [^,]+?)*,? and .+)", text, re.I)
    if not found:
        return []
    parts = re.split(r",? and |, ", found[2])[1:]
    return list(filter(None, (" ".join(_phrase(part.split(), ignored, found[1][0].isupper())) for part in parts)))


def phrases(text: str, ignored: set[str]) -> list[str]:
    """The runs of words in `text` that could be values."""
    tokens = text.split()
    runs = (_phrase(tokens[at:], ignored, tokens[at][0].isupper()) for at in range(len(tokens)))
    found = list(dict.fromkeys(" ".join(run) for run in runs if run))
    return [phrase for phrase in found if not any(other != phrase and other.endswith(f" {phrase}") for other in found)]


def _phrase(tokens: Sequence[str], ignored: set[str], is_name: bool) -> list[str]:
    """The first run of words that could be a value, if it comes soon."""
    run: list[str] = []
    for place, token in enumerate(tokens):
        word = re.sub(r"['’]s$", "", token.strip('?.!,:"“”'))
        is_filler = word.lower() in STOP_WORDS | _PARTICLES or not subject_of(word) - ignored
        if not is_filler and word[:1].isupper() == is_name:
            run.append(word)
        elif run or place >= _NEAR:
            break
    return run
