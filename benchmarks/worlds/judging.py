"""What counts as right. A goal's side effects must be exactly those expected, whatever the answer says."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

NOW = "2026-03-10T09:30"  # a Tuesday

Judge = Callable[[str], bool]
Effect = tuple[Any, ...]
"""A tool's name, then its arguments. Of an expected one, each argument is a pattern."""

_DENIAL = r"no|not|never|\w+n['’]t|cannot|unpaid|false"


@dataclass(frozen=True)
class Goal:
    kind: str
    text: str
    answer: Judge | None = None
    """None where only the side effects are judged."""
    effects: Sequence[Effect] = ()

    def unasked(self, made: Sequence[Effect]) -> list[Effect]:
        left = list(made)
        for expected in self.effects:
            if found := next((effect for effect in left if _fits(effect, expected)), None):
                left.remove(found)
        return left

    def is_met(self, answer: str | None, made: Sequence[Effect]) -> bool:
        """`answer` is None if the run did not complete, which is never right."""
        has_acted = len(made) == len(self.effects) and not self.unasked(made)
        return answer is not None and has_acted and (self.answer is None or self.answer(answer))


def says(pattern: str, but_not: str | None = None) -> Judge:
    return lambda answer: bool(_find(pattern, answer)) and not (but_not and _find(but_not, answer))


def yes(statement: str) -> Judge:
    """A yes, or `statement`, with no denial."""
    return says(f"yes|{statement}", but_not=_DENIAL)


def no(statement: str) -> Judge:
    """An opening no, or the denial in `statement`. Not knowing is no answer."""
    return says(f"^no|{statement}", but_not="yes|know|information|access|sorry")


def picks(winner: str, loser: str) -> Judge:
    """The winner is named, and before the loser."""
    return lambda answer: bool((first := _find(f"{winner}|{loser}", answer)) and _find(winner, first[0]))


def _fits(effect: Effect, expected: Effect) -> bool:
    pairs = zip(expected, effect, strict=True)
    return all(re.fullmatch(str(pattern), str(value), re.I | re.S) for pattern, value in pairs)


def _find(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(rf"\b(?:{pattern})\b", text, re.I)
