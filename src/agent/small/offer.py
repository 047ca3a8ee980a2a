"""The tools that are put before a small model. It would call any that it sees."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...models.request import Action
from ...tools.builtin.selection import BUILT_IN
from ...tools.tool import Tool
from .verbs import is_named_as_look_up

ARITHMETIC = r"\d ?(?:[+*/^×÷%]| - | x |percent)|\b(?:times|plus|minus|divided|multipl\w+|square root|add \d)"
_FILES = r"\b(?:files?|folders?|workspace)\b|\w\.[a-z]{2,4}\b(?<!\.com)"
_ASKS_FOR = {
    "calculator": ARITHMETIC,
    "web_search": r"\b(?:web|online|internet)\b",
    "read_page": r"https?://",
    "shell": r"\b(?:shell|command)\b",
}
_MOST_LISTED = 10


@dataclass(frozen=True)
class Offer:
    look_ups: list[Action]
    changers: list[Action]
    procedures: list[Action]
    search: Action | None
    """One of the look-ups, which takes a whole question and may know anything."""

    @classmethod
    def of(cls, goal: str, tools: Mapping[str, Tool], shown: Sequence[Action]) -> "Offer":
        """`shown` is what a capable model would get: the tools and procedures that are nearest to the goal."""
        own = [tool for tool in tools.values() if tool.source != BUILT_IN]
        wanted = [tool for tool in tools.values() if tool.source != BUILT_IN or _is_asked_for(tool, goal, bool(own))]
        actions = [Action(tool.name, tool.description, tool.lean_parameters, tool.read_only) for tool in wanted]
        # With no tool declared read-only, no question could be answered. Then a name such as get_order must do.
        if not any(tool.read_only for tool in own if tool.source != "documents"):
            plain = {tool.name for tool in own if not tool.asks_first}
            actions = [replace(a, read_only=True) if a.name in plain and is_named_as_look_up(a) else a for a in actions]
        look_ups = [action for action in actions if action.read_only]
        if len(look_ups) > _MOST_LISTED:
            look_ups = [action for action in look_ups if any(action.name == other.name for other in shown)]
        searches = (a for a in look_ups if tools[a.name].source == "documents" or a.name == "web_search")
        procedures = [action for action in shown if action.name not in tools and action.read_only]
        return cls(look_ups, [action for action in actions if not action.read_only], procedures, next(searches, None))


def _is_asked_for(built_in: Tool, goal: str, has_own_tools: bool) -> bool:
    is_all_there_is = built_in.name == "web_search" and not has_own_tools
    return is_all_there_is or bool(re.search(_ASKS_FOR.get(built_in.name, _FILES), goal, re.I))
