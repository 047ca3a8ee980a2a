"""Asking for a tool call or an answer: how it is worded, and how the reply is read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ..replies import find_json, is_only_json, prose_before_json, without_reasoning
from ..request import Action, Choice, JsonSchema, Protocol, Request
from ..wording import as_plain_turns, as_tool, compact, describe, wire_name, with_instruction, with_wire_names
from .reading import ARGUMENT_KEYS, MalformedError, decoded, inlined, native_calls
from .written_calls import is_meant_as_call, written_call

_NAME_KEYS = ("tool", "name", "action", "function", "tool_name")
_ANSWER_KEYS = ("answer", "final_answer")
_LONGEST_THOUGHT = 200  # characters; a small model otherwise thinks until its output limit
_IMAGINED_RESULT = re.compile(r"^\s*Action\s*:.*?^\s*Observation\s*:", re.I | re.M | re.S)
_FINAL_ANSWER = re.compile(r"^(?:Thought\s*:.*?^)?Final Answer\s*:(.*)", re.I | re.M | re.S)


@dataclass(frozen=True)
class ChoiceQuestion:
    messages: Sequence[BaseMessage]
    actions: Sequence[Action]
    answer: JsonSchema | None
    unlisted: Collection[str]
    think: bool
    brief: bool

    def word(self, protocol: Protocol) -> Request:
        listed = {action.name: action for action in self.actions}.values()
        if not listed:
            return Request(as_plain_turns(self.messages))
        if protocol == "tools":
            tools = [as_tool(action) for action in listed]
            return Request(with_wire_names(self.messages), tools=tools, must_call=self.answer is None)
        thought = '"thought":"...",' if self.think else ""
        lines = [
            "Tools:",
            *(describe(action, brief=self.brief) for action in listed),
            f'To call a tool, reply with only this JSON: {{{thought}"tool":"NAME","args":{{...}}}}',
        ]
        # The line stays when no answer is allowed yet, so that a small model's cached prefix does too.
        answering = (
            [f'To answer, reply with this JSON: {{{thought}"answer":"..."}}'] if self.answer or self.brief else []
        )
        messages = with_instruction(as_plain_turns(self.messages), "\n".join(lines + answering))
        return Request(messages, schema=self._schema() if protocol == "schema" else None)

    def _schema(self) -> dict[str, Any]:
        thought = {"thought": {"type": "string", "maxLength": _LONGEST_THOUGHT}} if self.think else {}
        forms: list[dict[str, Any]] = [{"answer": self.answer}] if self.answer else []
        forms += [
            {"tool": {"const": action.name}, "args": inlined(action.parameters)}
            for action in self.actions
            if action.is_open
        ]
        objects = [
            {
                "type": "object",
                "properties": thought | form,
                "required": [*thought, *form],
                "additionalProperties": False,
            }
            for form in forms
        ]
        return {"title": "next_step", "type": "object", "anyOf": objects}

    def read(self, reply: AIMessage) -> Choice:
        text = without_reasoning(reply.text)
        for name, args in native_calls(reply):
            return self._call(name, args, text)
        if written := written_call(text):
            return self._call(written.name, written.args, written.thought)
        if _IMAGINED_RESULT.search(text):
            raise MalformedError("it describes the result of a tool that did not run. Call the tool itself")
        values = find_json(text)
        for value in values:
            if choice := self._from_json(value[0] if isinstance(value, list) and value else value, text):
                return choice
        if text in ("", "{}"):
            raise MalformedError("it is empty")
        if self.actions and is_meant_as_call(text, self._known):
            raise MalformedError("it is a tool call in a form that cannot be read", unstructured=True)
        if not values and text.lstrip("`json \n").startswith("{") and is_only_json(text):
            raise MalformedError("its JSON is not complete and valid")
        return self._answer(final[1] if (final := _FINAL_ANSWER.match(text)) else text, "")

    def _from_json(self, value: Any, text: str) -> Choice | None:
        if not isinstance(value, dict):
            return None
        thought = str(value.get("thought") or prose_before_json(text))
        value = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), dict)), value)
        name_key = next((key for key in _NAME_KEYS if value.get(key) and isinstance(value[key], str)), None)
        args_key = next((key for key in ARGUMENT_KEYS if key in value), None)
        # An answer may itself be JSON with a "name", so a call needs more than that.
        if name_key and (name_key == "tool" or (args_key and (is_only_json(text) or self._known(value[name_key])))):
            flat = {key: item for key, item in value.items() if key not in (name_key, "thought")}
            return self._call(value[name_key], decoded(value[args_key] or {}) if args_key else flat, thought)
        answer_key = next((key for key in _ANSWER_KEYS if key in value), None)
        if answer_key and not any(value[key] for key in value.keys() - {answer_key, "thought"}):
            answer = value[answer_key]
            return self._answer(answer if isinstance(answer, str | None) else compact(answer), thought)
        return None

    def _answer(self, text: str | None, thought: str) -> Choice:
        if self.answer is None:
            raise MalformedError(f"it calls no tool. {self._valid_names()}", unstructured=True)
        if not text or not text.strip():
            raise MalformedError("its answer is empty")
        return Choice(None, thought=thought, text=text.strip())

    def _call(self, name: str, args: Any, thought: str) -> Choice:
        known = self._known(name)
        if known is None:
            raise MalformedError(f"there is no tool {name!r}. {self._valid_names()}")
        if not isinstance(args, dict):
            raise MalformedError(f"the arguments of {known} are not a complete JSON object")
        return Choice(known, args, thought)

    def _known(self, name: str) -> str | None:
        names = [*(action.name for action in self.actions), *self.unlisted]
        if name in names:
            return name
        bare = name.strip().removeprefix("functions.").casefold()
        return next((known for known in names if bare in (known.casefold(), wire_name(known).casefold())), None)

    def _valid_names(self) -> str:
        names = dict.fromkeys(action.name for action in self.actions)
        return f"The tools are: {', '.join(names)}" if names else "There are no tools"
