"""What a store keeps of each example, so that a goal finds its few candidates without reading every source.

A goal can fit an example only if `letters(goal) LIKE pattern` holds in SQL. So that this need not be tried on every
pattern, each is indexed by a few letters that the goal must then hold: its anchor.
"""

import re

from ..source.program import Program
from .folding import LINE_BREAK, fold

_LONGEST_PATTERN = 200
_ANCHOR_LETTERS = 8


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", fold(text))


def patterns(program: Program) -> set[str]:
    found = set()
    for example in program.examples:
        pattern = "%".join(letters(line) for words in example.words for line in words.split(LINE_BREAK))
        found.add(pattern if len(pattern) <= _LONGEST_PATTERN else f"{pattern[: _LONGEST_PATTERN - 1]}%")
    return found


def anchor(pattern: str) -> str:
    """From the middle of its longest fixed part, since many wordings begin and end alike. Empty if that is short."""
    fixed = max(pattern.split("%"), key=len)
    spare = len(fixed) - _ANCHOR_LETTERS
    return fixed[spare // 2 :][:_ANCHOR_LETTERS] if spare >= 0 else ""


def possible_anchors(goal_letters: str) -> set[str]:
    starts = range(len(goal_letters) - _ANCHOR_LETTERS + 1)
    return {"", *(goal_letters[start : start + _ANCHOR_LETTERS] for start in starts)}
