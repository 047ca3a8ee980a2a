"""Whether some words of a goal are one value of text, and hide no further clause."""

import re
import unicodedata
from collections.abc import Sequence

from .folding import QUOTES, fold

_EXTRA_WORDS = 2
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # in these scripts each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
# Two words are enough to turn a request around ("unless paid"), and one to point at something else ("them").
_CLAUSE_WORDS = frozenset(
    {"if", "unless", "except", "excluding", "but", "don't", "only", "then", "also", "when", "until"}
    | {"once", "after", "before", "instead", "without", "please", "today", "tomorrow", "yesterday", "later", "twice"}
)
_NEGATIONS = frozenset(
    {"no", "not", "never", "nicht", "nie", "niemals", "kein", "keine", "keinen", "keinem", "ohne", "niet", "geen"}
    | {"pas", "jamais", "aucun", "aucune", "sans", "non", "nunca", "sin", "não", "ikke", "inte", "не", "不"}
)
_JOINING_WORDS = frozenset({"and", "or", "plus"})
_POINTING_WORDS = frozenset(
    {"it", "them", "him", "her", "me", "us", "this", "that", "these", "those", "all", "both", "each", "none"}
    | {first + second for first in ("every", "any", "some", "no") for second in ("one", "body", "thing")}
)


def is_like(text: str, examples: Sequence[str], *, ends_goal: bool) -> bool:
    """Whether text without quotes is enough like the examples' to be a value and no more."""
    words, known = _WORD.findall(text), [_WORD.findall(example) for example in examples]
    longest = max(map(len, known))
    if len(words) > (1 if longest == 1 else longest + _EXTRA_WORDS):
        return False
    if _punctuation(text) - _punctuation("".join(examples)) - {"-", "&"} or not any(map(str.isalnum, text)):
        return False
    for end in (0, -1):
        if _punctuation(text[end]) and fold(text[end]) not in {fold(example[end]) for example in examples}:
            return False
    if ends_goal and len(words) > 1 and _capitals(words) not in map(_capitals, known):
        return False
    # A name ends as it begins, in any language: "Bo Lind" does, and "Bo Lind keine" does not.
    if len(set(_ends(words))) > 1 and _ends(words) not in map(_ends, known):
        return False
    return not _adds_a_clause(words, {fold(word) for example in known for word in example})


def stays_quoted(text: str, opening: str, closing: str) -> bool:
    """Whether `text` is all inside its quotation marks: 'a' and 'b' is not one text. `closing` may be empty."""
    kind = next(marks for marks in QUOTES if opening in marks)
    if closing not in kind:
        return False
    depth = 0
    for found in re.finditer(f"[{kind}]", text):
        before, after = text[found.start() - 1 : found.start()] or " ", text[found.end() : found.end() + 1] or " "
        if before.isalnum() and after.isalnum() and kind == QUOTES[0]:
            continue
        if before.isspace() or (after.isalnum() and not before.isalnum()):
            depth += 1
        elif depth:
            depth -= 1
        elif not (closing and before.isalnum()):  # the students' work, a 5" nail
            return False
    return depth == 0


def _adds_a_clause(words: list[str], known: set[str]) -> bool:
    for place, word in enumerate(words):
        if fold(word) in known:
            continue
        if fold(word) in _NEGATIONS:
            return True
        in_a_title = 0 < place < len(words) - 1 and words[place + 1][0].isupper()
        if fold(word) in _JOINING_WORDS and not in_a_title:
            return True
        if fold(word) in _CLAUSE_WORDS and not (place and word.istitle()):
            return True
        if fold(word) in _POINTING_WORDS and len(words) == 1 and not word.isupper():
            return True
    return False


def _punctuation(text: str) -> set[str]:
    return {each for each in fold(text) if unicodedata.category(each)[0] in "PS" and each != "_"}


def _capitals(words: list[str]) -> list[bool]:
    return [word[0].isupper() for word in words]


def _ends(words: list[str]) -> list[bool]:
    """Whether the first and the last word that have a case begin with a capital."""
    cased = [word for word in words if word[0].isupper() or word[0].islower()]
    return _capitals(cased[:1] + cased[-1:])
