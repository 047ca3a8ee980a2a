"""For the small local model, which chooses well only among few: its next step is held to what makes sense.

Arguments must be values that it has seen, calls must be new, and it may not answer while a tool that it can call
still promises something that the task names.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..memory.language.words import content_terms, terms
from ..models.request import Action, JsonSchema
from ..runs.run import Step
from ..tools.tool import Tool
from .learning.values import as_number, as_text, is_number, key_of, leaves, shape_of, value_spans

FREE_ANSWER: JsonSchema = {"type": "string", "maxLength": 400}
_IDENTIFIER = re.compile(r"(^|_)(id|code|sku|key|ref)$|[a-z]Id$")
_WANTS_IDENTIFIER = re.compile(r"\b(id|code|sku|who|which \w+ (is|has|was))\b", re.I)
_WANTS_WORDS = re.compile(r"\b(and|why|summar\w+|explain|describe|list)\b|^(is|are|does|do|did|has|was)\b", re.I)
_QUERY = ("query", "q", "question")
_MOST_CHOICES = 40
_LONGEST_VALUE = 120


class Narrowing:
    def __init__(
        self, task: str, tools: Sequence[Tool], steps: Sequence[Step], known: str, wrong: Sequence[str]
    ) -> None:
        self._task, self._tools, self._steps, self._wrong = task, tools, steps, wrong
        self._asked = set(content_terms(task))
        self._written = [span[0] for span in value_spans(f"{task}\n. {known}")]
        done = [step for step in steps if step.ok]
        self._results = [(key_of(path), step.tool, leaf) for step in done for path, leaf in leaves(step.value)]
        self._spent = {as_text(value) for step in done for _, value in leaves(step.args)}
        self._covered = set(terms(" ".join(f"{key} {tool}" for key, tool, _ in self._results)))

    @property
    def has_prose(self) -> bool:
        return any(len(as_text(leaf)) > _LONGEST_VALUE for _, _, leaf in self._results)

    def options(self, closed: set[str]) -> tuple[list[Action], JsonSchema | None]:
        """The actions, and what an answer may be, if one is allowed. Closed ones stay listed, for the cache."""
        actions = [self._action(tool, tool.name not in closed) for tool in self._tools]
        values = self._values()
        if not self._results or values is None:
            return actions, FREE_ANSWER
        named = [text for text, (key, tool, _) in values.items() if self._names(key, tool)]
        wanted = [a.name for a in actions if a.is_open and self._promises_more(a)] or self._combining(actions)
        if wanted:
            return [replace(action, is_open=action.name in wanted) for action in actions], None
        if _WANTS_WORDS.search(self._task):
            return actions, FREE_ANSWER
        if named and not self._wrong:
            actions = [replace(action, is_open=False) for action in actions]
        choices = named or list(values)
        return actions, {"enum": choices[-_MOST_CHOICES:]} if choices else None

    def unlabelled(self, answer: str) -> str:
        found = (self._values() or {}).get(answer)
        return as_text(found[2]) if found else answer

    def _values(self) -> dict[str, tuple[str, str, Any]] | None:
        """What could be the answer, each behind its name: the model picks a name far better than a bare value."""
        if self.has_prose:
            return None
        used = {*self._wrong, *self._spent, *self._written}
        return {
            f"{key or tool}: {as_text(leaf)}": (key, tool, leaf)
            for key, tool, leaf in self._results
            if as_text(leaf) not in used and (_WANTS_IDENTIFIER.search(self._task) or not _IDENTIFIER.search(key))
        }

    def _names(self, key: str, tool: str) -> bool:
        """Whether the task names this field. A tool that gives one bare value was called for that value."""
        return not key or bool(self._asked.intersection(content_terms(key)))

    def _promises_more(self, action: Action) -> bool:
        if any(step.tool == action.name for step in self._steps):
            return False
        return bool((self._asked - self._covered).intersection(content_terms(f"{action.name} {action.description}")))

    def _combining(self, actions: Sequence[Action]) -> list[str]:
        """A task that names several numbers and wants one answer needs a tool that takes numbers."""
        named = {key for key, tool, leaf in self._results if key and is_number(leaf) and self._names(key, tool)}
        if len(named) < 2 or any(is_number(value) for step in self._steps for value in step.args.values()):
            return []
        takes = {
            a.name: [schema.get("enum", [""])[0] for schema in a.parameters["properties"].values()]
            for a in actions
            if a.is_open
        }
        return [name for name, firsts in takes.items() if sum(map(is_number, firsts)) > 1]

    def _action(self, tool: Tool, is_open: bool) -> Action:
        properties, required = tool.parameters["properties"], tool.parameters.get("required", [])
        made = [step.args for step in self._steps if step.tool == tool.name]
        narrowed = {}
        for name in required:
            choices = self._choices(name, properties.get(name, {}), searched=bool(made))
            if choices is not None and len(required) == 1:
                choices = [value for value in choices if not any(args.get(name) == value for args in made)]
            narrowed[name] = properties.get(name, {}) if choices is None else {"enum": choices[:_MOST_CHOICES]}
        is_open &= all(schema.get("enum", True) for schema in narrowed.values()) and not (made and not properties)
        return Action(
            tool.name, tool.description, tool.parameters | {"properties": properties | narrowed}, is_open=is_open
        )

    def _choices(self, name: str, schema: dict[str, Any], *, searched: bool) -> list[Any] | None:
        """None leaves the argument free."""
        kind = None if "enum" in schema else schema.get("type")
        if kind and (named := [leaf for key, _, leaf in self._results if key == name]):
            return list(dict.fromkeys(named))
        codes = [text for text in self._written if shape_of(text) in ("code", "number")]
        if kind in ("integer", "number"):
            seen = [as_number(text) for text in codes if shape_of(text) == "number"]
            seen += [leaf for _, _, leaf in self._results if not isinstance(leaf, str)]
            fitting = [number for number in seen if kind == "number" or number == int(number)]
            return list(dict.fromkeys(fitting)) if fitting or codes else None
        if kind == "string" and name in _QUERY:
            return None if self._wrong else [] if searched else [self._task]
        can_search = any(query in tool.parameters["properties"] for tool in self._tools for query in _QUERY)
        if kind == "string" and _IDENTIFIER.search(name) and (codes or self._results or can_search):
            return self._identifiers(name, codes)
        return None

    def _identifiers(self, name: str, codes: list[str]) -> list[str]:
        """An identifier has one role: once a call has taken it, or a result has named it, it fits no other."""
        loose = [
            as_text(leaf)
            for key, _, leaf in self._results
            if key == "id" or (not key and shape_of(str(leaf)) == "code")
        ]
        comes_from_a_tool = any(
            name in tool.description and name not in tool.parameters["properties"] for tool in self._tools
        )
        if comes_from_a_tool and all(step.ok for step in self._steps):  # unless the task says "customer C17"
            codes = [code for code in codes if f"{terms(name)[0]} {terms(code)[0]}" in " ".join(terms(self._task))]
        return [text for text in dict.fromkeys([*codes, *loose]) if text not in self._spent]
