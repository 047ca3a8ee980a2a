"""A way to ask for a procedure: a goal with its values taken out."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

from pydantic import BaseModel

from ...memory.language.words import STOP_WORDS, content_words, is_negated, words
from .values import shape_of, value_spans, whole

_BRANCHING = re.compile(
    r"\b(if|unless|whenever|until|otherwise|else|depending|provided|in case|as long as|only when|each|every|for all"
    r"|all (of )?(the|our|my|open)|repeat|whichever)\b",
    re.I,
)
_JOINING = re.compile(r"[,;]|\b(and|or|but|then|also|plus|before|after|instead)\b", re.I)
_LONGEST_GOAL = 2000
_QUOTES = "\"'“`"


def branches(goal: str) -> bool:
    """Whether the goal has a condition or a loop, so that its calls may differ from one time to the next."""
    return bool(_BRANCHING.search(goal))


class Wording(BaseModel):
    parts: list[str | int]
    """Text, and the numbers of slots."""
    example: list[str]
    """A value for each slot, which gives its shape."""
    confirmed: bool = False
    refuted: bool = False
    agreeing: list[str] = []
    """Marks of the unchecked runs, each with other values, that took this way."""

    @classmethod
    def of(cls, goal: str, values: Sequence[str]) -> Self:
        choices = "|".join(map(whole, sorted(values, key=len, reverse=True)))
        pieces = re.split(f"({choices})", goal) if values else [goal]
        parts = [values.index(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
        return cls(parts=[part for part in parts if part != ""], example=list(values))

    @property
    def text(self) -> str:
        """Its own words."""
        return " ".join(part for part in self.parts if isinstance(part, str))

    @property
    def is_usable(self) -> bool:
        """It must say something, and part its slots clearly."""
        has_all_slots = {part for part in self.parts if isinstance(part, int)} == set(range(len(self.example)))
        says_something = bool(content_words(self.text)) or len(words(self.text)) > 1
        return has_all_slots and says_something and len(self.text) <= _LONGEST_GOAL

    def is_like(self, other: "Wording") -> bool:
        return _pattern(tuple(self.parts)).pattern.casefold() == _pattern(tuple(other.parts)).pattern.casefold()

    def shown(self, names: Sequence[str]) -> str:
        return "".join(part if isinstance(part, str) else f"<{names[part]}>" for part in self.parts)

    def read(self, goal: str) -> list[str] | None:
        """The values of a goal that is worded this way."""
        found = _pattern(tuple(self.parts), tuple(map(self._is_one_word, range(len(self.example))))).fullmatch(
            _bare(goal)
        )
        if not found or len(goal) > _LONGEST_GOAL:
            return None
        values = [found[f"slot{slot}"] for slot in range(len(self.example))]
        return values if all(map(self.fits, range(len(values)), values)) else None

    def fits(self, slot: int, value: str) -> bool:
        example = self.example[slot]
        wanted, given = shape_of(example), shape_of(value)
        if self._is_quoted(slot):
            return not any(quote in value for quote in '"“”`')
        if wanted not in ("name", "words") or given == wanted == "name":
            return given == wanted
        # Free words could swallow a second request, or a word that changes the first.
        known = set(words(example))
        if (_JOINING.search(value) and not _JOINING.search(example)) or is_negated(value) > is_negated(example):
            return False
        if len(known) > 3:
            return True
        extra = [word for word in words(value) if word not in known]
        fits_name = wanted == "words" or (value.islower() and len(value.split()) <= len(example.split()))
        return fits_name and len(value.split()) <= len(example.split()) + 1 and not STOP_WORDS.intersection(extra)

    def _is_one_word(self, slot: int) -> bool:
        return shape_of(self.example[slot]) in ("number", "code", "email") and not self._is_quoted(slot)

    def _is_quoted(self, slot: int) -> bool:
        place = self.parts.index(slot) if slot in self.parts else 0
        return place > 0 and str(self.parts[place - 1])[-1] in _QUOTES


def _bare(goal: str) -> str:
    return " ".join(goal.split()).rstrip(".?! ")


@lru_cache(maxsize=2000)
def _pattern(parts: tuple[str | int, ...], one_word: tuple[bool, ...] = ()) -> re.Pattern[str]:
    pieces, seen = [], set()
    for place, part in enumerate(parts):
        if isinstance(part, str):
            text = re.sub(r"\s+", " ", part.rstrip(".?! \n") if place == len(parts) - 1 else part)
            pieces.append(re.escape(text))
        else:
            # A value that stood twice must be the same twice: nothing shows which of the two was used.
            body = r"\S{1,300}?" if one_word[part : part + 1] == (True,) else r".{1,500}?"
            pieces.append(f"(?P=slot{part})" if part in seen else f"(?P<slot{part}>{body})")
            seen.add(part)
    return re.compile("".join(pieces), re.I)


def without_values(goal: str) -> str:
    start = goal[:_LONGEST_GOAL]
    values = list(dict.fromkeys(span[0] for span in value_spans(start)))
    return Wording.of(start, values).shown(["..."] * len(values))
