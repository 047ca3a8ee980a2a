"""Which of many tools the model is shown at first. One that is needed and left out costs a request."""

import re
from collections.abc import Mapping, Sequence

from ...memory.language.words import content_terms, in_words
from ...tools.tool import Tool


def first_tools(goal: str, ranked: Sequence[str], tools: Mapping[str, Tool], most: int) -> list[str]:
    """Those that the goal names, the best, and the reads that supply their arguments. In a steady order."""
    words = set(re.findall(r"[\w-]+", goal))
    named = [name for name in tools if name in words and not name.isalpha()]  # `search` may be only a word
    best = ranked[: (most + 1) // 2]
    wanted = {term for name in best for argument in _arguments(tools[name]) for term in _terms(argument)}
    suppliers = [name for name in ranked if tools[name].read_only and not wanted.isdisjoint(_terms(name))]
    chosen = list(dict.fromkeys([*named, *best, *suppliers, *ranked]))[: max(most, len(named))]
    return [name for name in tools if name in chosen]


def _arguments(tool: Tool) -> list[str]:
    return list(tool.parameters.get("properties", ()))


def _terms(name: str) -> list[str]:
    return content_terms(in_words(name))
