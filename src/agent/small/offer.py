"""The tools that are put before a small model, which would call any that it sees, and the words that they speak of."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ...memory.language.words import content_terms, in_words
from ...models.request import Action
from ...tools.builtin.selection import BUILT_IN
from ...tools.tool import Tool

_FILE_NAME = r"(?<![\w@./])[\w/-]+\.[a-z]{2,4}\b"
_TAKES = {
    "calculator": r"(?<![\w:-])\d[\d.,]*(?: ?[-+*/^×÷%] ?|%?(?: \w+){1,2} )\d+(?![\w:-])",
    "read_page": r"https?://",
    **dict.fromkeys(["read_file", "write_file", "edit_file"], _FILE_NAME),
}
"""What a goal must hold for a built-in tool to be of use. The others are offered where the goal names them."""
_MOST_LISTED = 12

Rank = Callable[[str], Sequence[str]]
"""The names of the tools, the nearest to a text in meaning first."""


@dataclass(frozen=True)
class Offer:
    look_ups: list[Action]
    changers: list[Action]
    procedures: list[Action]
    search: Action | None
    """It takes a whole question, and may know anything."""
    rank: Rank

    @classmethod
    def of(cls, goal: str, tools: Mapping[str, Tool], shown: Sequence[Action], rank: Rank) -> "Offer":
        """`shown` is what a capable model would get: the tools and procedures that are nearest to the goal."""
        has_own = any(tool.source != BUILT_IN for tool in tools.values())
        wanted = [tool for tool in tools.values() if tool.source != BUILT_IN or _is_asked_for(tool, goal, has_own)]
        actions = [Action(tool.name, tool.description, tool.lean_parameters, tool.read_only) for tool in wanted]
        search = next((a for a in actions if tools[a.name].source == "documents" or a.name == "web_search"), None)
        if len(actions) > _MOST_LISTED:
            actions = [action for action in actions if any(action.name == other.name for other in shown)]
        return cls(
            look_ups=[action for action in actions if action.read_only and action is not search],
            changers=[action for action in actions if not action.read_only],
            procedures=[action for action in shown if action.name not in tools and action.read_only],
            search=search,
            rank=rank,
        )

    @property
    def listed(self) -> list[Action]:
        """Every request lists the same, so that they stay in the server's cache."""
        return [*self.look_ups, *self.changers]

    def suggested(self, text: str, tools: Sequence[Action]) -> list[Action]:
        """It favours some names whatever is asked, so it chooses only among those that words or meaning suggest."""
        names = {tool.name for tool in tools}
        nearest = next((name for name in self.rank(text) if name in names), None)
        return [tool for tool in tools if is_related(tool, text) or tool.name == nearest] or list(tools)


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", in_words(name).lower())


def name_terms(name: str) -> set[str]:
    return set(content_terms(" ".join(name_words(name))))


def topic(tool: Action) -> set[str]:
    """What a tool says that it is about."""
    return name_terms(tool.name) | set(content_terms(tool.description.replace("_", " ")))


def is_related(tool: Action, text: str) -> bool:
    return tool.name in _TAKES or not topic(tool).isdisjoint(content_terms(text))


def _is_asked_for(built_in: Tool, goal: str, has_own_tools: bool) -> bool:
    if built_in.name in _TAKES:
        return bool(re.search(_TAKES[built_in.name], goal))
    is_all_there_is = built_in.name == "web_search" and not has_own_tools
    return is_all_there_is or name_terms(built_in.name) <= set(content_terms(goal))
