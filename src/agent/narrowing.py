"""For the small local model: its next step is held to values that it has seen, and to calls that it has not made."""

import re
from collections.abc import Sequence
from typing import Any

from ..models.request import Action, JsonSchema
from ..tools.tool import Tool
from .learning.values import as_number, as_text, is_number, key_of, leaves, shape_of, value_spans
from .run import Step

_IDENTIFIER = re.compile(r"(^|_)(id|code|sku|key|ref)$|[a-z]Id$")
_QUERY = ("query", "q", "question")
_MOST_CHOICES = 40
_LONGEST_VALUE = 120


class Narrowing:
    def __init__(self, task: str, steps: Sequence[Step], remembered: str, wrong_answers: Sequence[str]) -> None:
        self._task, self._steps, self._wrong = task, steps, wrong_answers
        self._written = [span[0] for span in value_spans(f"{task}\n. {remembered}")]
        self._results = [(key_of(path), leaf) for step in steps if step.ok for path, leaf in leaves(step.value)]
        self._spent = {as_text(value) for step in steps if step.ok for _, value in leaves(step.args)}

    def action(self, tool: Tool) -> Action:
        """The tool with its arguments narrowed. It stays listed when it is closed, to keep the prompt the same."""
        properties, required = tool.parameters["properties"], tool.parameters.get("required", [])
        made = [step.args for step in self._steps if step.tool == tool.name]
        narrowed = {}
        for name in required:
            choices = self._choices(name, properties.get(name, {}), searched=bool(made))
            if choices is not None and len(required) == 1:
                choices = [value for value in choices if not any(args.get(name) == value for args in made)]
            narrowed[name] = properties.get(name, {}) if choices is None else {"enum": choices[:_MOST_CHOICES]}
        is_open = all(schema.get("enum", True) for schema in narrowed.values()) and not (made and not properties)
        return Action(tool.name, tool.description, tool.parameters | {"properties": properties | narrowed}, is_open)

    def answer(self) -> JsonSchema | None:
        """Where every result is data, one of its values. None while there is nothing to answer with."""
        values = [as_text(leaf) for _, leaf in self._results]
        if any(len(value) > _LONGEST_VALUE for value in values) or not values or re.search(r"\band\b", self._task):
            return {"type": "string", "maxLength": 400}
        fresh = [value for value in dict.fromkeys(values) if value not in (*self._wrong, *self._spent, *self._written)]
        wants_code = re.search(r"\b(id|code|sku|which|who)\b", self._task, re.I)
        keyed = {as_text(leaf) for key, leaf in self._results if _IDENTIFIER.search(key)}
        choices = [value for value in fresh if wants_code or value not in keyed]
        return {"enum": choices[-_MOST_CHOICES:]} if choices else None

    def _choices(self, name: str, schema: dict[str, Any], *, searched: bool) -> list[Any] | None:
        """None leaves the argument free."""
        if "enum" in schema:
            return None
        if named := [leaf for key, leaf in self._results if key == name]:
            return list(dict.fromkeys(named))
        codes = [text for text in self._written if shape_of(text) in ("code", "number")]
        if schema.get("type") in ("integer", "number"):
            seen = [as_number(text) for text in codes if shape_of(text) == "number"]
            seen += [leaf for _, leaf in self._results if is_number(leaf) and not isinstance(leaf, str)]
            fitting = [number for number in seen if schema["type"] == "number" or number == int(number)]
            return list(dict.fromkeys(fitting)) if fitting or codes else None
        if schema.get("type") == "string" and name in _QUERY:
            return None if self._wrong else [] if searched else [self._task]
        if schema.get("type") == "string" and _IDENTIFIER.search(name):
            # An identifier has one role: once a call has taken it, or a result has named it, it fits no other.
            loose = [as_text(leaf) for key, leaf in self._results if key in ("", "id") and len(as_text(leaf)) < 40]
            free = [text for text in (*codes, *loose) if text not in self._spent and shape_of(text) != "words"]
            return list(dict.fromkeys(free)) if codes or self._results else None
        return None
