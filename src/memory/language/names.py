"""The names and numbers in a text: the parts that must be exact."""

import re

from .periods import CALENDAR_WORDS
from .words import STOP_WORDS, fold, words

_WORD = re.compile(r"\w+(?:[-.@/]\w+)*")
_PAUSE = re.compile(r"[.!?:]\s|\n")
_SPECIFIC = re.compile(r'[A-Z0-9"“](?:(?<![A-Z])|(?<=[a-z,] .)[a-z])')  # one class first, which is quick to scan for
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def proper_words(text: str) -> list[str]:
    """The words that are capitalised or hold a digit, folded."""
    found = _WORD.findall(text)
    marked = (word for word in found if word[0].isupper() or (not word.isalpha() and any(map(str.isdigit, word))))
    return [part for word in marked if fold(word) not in STOP_WORDS for part in words(word)[-1:]]


def inner_names(text: str) -> list[str]:
    """The capitalised words that do not open a sentence, folded, but for those of the calendar."""
    marked = (word for sentence in _PAUSE.split(text) for word in _WORD.findall(sentence)[1:] if word[0].isupper())
    return [
        part for word in marked for part in words(word)[-1:] if part not in STOP_WORDS and part not in CALENDAR_WORDS
    ]


def has_specifics(text: str) -> bool:
    """Whether `text` holds a name, a number or a quotation."""
    return bool(_SPECIFIC.search(text))


def identifiers(text: str) -> set[str]:
    """Codes such as `A1041` or `node-07`, which mix letters and digits."""
    return {fold(word) for word in _WORD.findall(text) if re.search(r"\d", word) and re.match(r"[^\W\d]", word)}


def numbers(text: str) -> set[float]:
    return set(map(float, _NUMBER.findall(_THOUSANDS.sub("", text))))


def is_supported(claim: str, source: str) -> bool:
    """Whether every name and number of `claim` is in `source`. Its first word may be capitalised as any is."""
    tokens = _WORD.findall(claim)
    opens_with_name = len(tokens) > 1 and tokens[1][0].isupper()
    names = [
        token
        for place, token in enumerate(tokens)
        if "@" in token or identifiers(token) or (token[0].isupper() and (place or opens_with_name))
    ]
    known = set(words(source)) | STOP_WORDS
    return numbers(claim) <= numbers(source) and all(set(words(name)) <= known for name in names)
