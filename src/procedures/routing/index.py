"""What a store keeps of each example, so that a goal finds its few candidates without reading every source.

A goal can fit an example only if `letters(goal) LIKE pattern` holds in SQL.
"""

import re

from ..source.program import Program
from .folding import LINE_BREAK, fold

_LONGEST_PATTERN = 200


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", fold(text))


def patterns(program: Program) -> set[str]:
    found = set()
    for example in program.examples:
        pattern = "%".join(letters(line) for words in example.words for line in words.split(LINE_BREAK))
        found.add(pattern if len(pattern) <= _LONGEST_PATTERN else f"{pattern[: _LONGEST_PATTERN - 1]}%")
    return found
