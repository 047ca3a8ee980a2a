"""Asking for a tool call or an answer: how it is worded, and how the reply is read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ...formats.text import compact, storable
from ..request import Action, Protocol, Request, RequestedCall, Turn
from .prompting import as_plain_turns, as_tool, describe, wire_name, with_instruction, with_wire_names
from .reading import ARGUMENT_KEYS, MalformedError, decoded, native_calls
from .replies import find_json, is_only_json, prose_before_json, without_reasoning
from .schemas import inlined
from .turn_messages import new_turn
from .written_calls import is_meant_as_call, written_calls

_NAME_KEYS = ("tool", "name", "action", "function", "tool_name")
_ANSWER_KEYS = ("answer", "final_answer")
_ACTION, _OBSERVATION = (re.compile(rf"^[ \t]*+{word} ?:", re.I | re.M) for word in ("Action", "Observation"))
_FINAL_ANSWER = re.compile(r"^(?:Thought\s*:.*?^)?Final Answer\s*:(.*)", re.I | re.M | re.S)


@dataclass(frozen=True)
class TurnQuestion:
    messages: Sequence[BaseMessage]
    actions: Sequence[Action]
    unlisted: Collection[str] = ()
    brief: bool = False
    """Tools are listed without their schemas."""

    def word(self, protocol: Protocol) -> Request:
        listed = {action.name: action for action in self.actions}.values()
        if protocol == "tools":
            tools = [as_tool(action) for action in listed]
            return Request(with_wire_names(self.messages), tools=tools)
        if not listed:
            return Request(as_plain_turns(self.messages))
        lines = [
            "Tools:",
            *(describe(action, brief=self.brief) for action in listed),
            'To call a tool, reply with only this JSON: {"tool":"NAME","args":{...}}',
            'To answer, reply with this JSON: {"answer":"..."}',
        ]
        messages = with_instruction(as_plain_turns(self.messages), "\n".join(lines))
        return Request(messages, schema=self._schema() if protocol == "schema" else None)

    def _schema(self) -> dict[str, Any]:
        forms: list[dict[str, Any]] = [{"answer": {"type": "string"}}]
        forms += [{"tool": {"const": action.name}, "args": inlined(action.parameters)} for action in self.actions]
        closed = {"type": "object", "additionalProperties": False}
        options = [closed | {"properties": form, "required": list(form)} for form in forms]
        return {"title": "next_step", "type": "object", "anyOf": options}

    def read(self, reply: AIMessage) -> Turn:
        text = without_reasoning(reply.text)
        if reply.tool_calls or reply.invalid_tool_calls or not (self.actions or self.unlisted):
            return self.read_plain(reply, text)
        return self._read_text(text, reply)

    def read_plain(self, reply: AIMessage, text: str | None = None) -> Turn:
        """Read a reply whose text is only text, whatever it looks like."""
        text = storable(reply.text).strip() if text is None else text
        if calls := native_calls(reply):
            return new_turn(self.messages, [self._checked(call) for call in calls], text, reply)
        return self._answer(text, reply)

    def _read_text(self, text: str, reply: AIMessage) -> Turn:
        if written := written_calls(text):
            return new_turn(self.messages, [self._call(call.name, call.args) for call in written], written[0].thought)
        if _imagines_result(text):
            raise MalformedError("it describes the result of a tool that did not run. Call the tool itself")
        values = find_json(text)
        items = [item for value in values for item in (value if isinstance(value, list) else [value])]
        objects = [item for item in items if isinstance(item, dict)]
        is_bare = is_only_json(text)
        if calls := [call for value in objects if (call := self._call_in(value, is_bare))]:
            return new_turn(self.messages, calls, str(objects[0].get("thought") or prose_before_json(text)))
        for value in objects if text.rstrip("` \n").endswith(("}", "]")) else ():
            key = next((key for key in _ANSWER_KEYS if key in value), None)
            if key and not any(value[other] for other in value.keys() - {key, "thought"}):
                return self._answer(value[key] if isinstance(value[key], str | None) else compact(value[key]))
        if text in ("", "{}"):
            raise MalformedError("it is empty")
        if is_meant_as_call(text, self._known):
            raise MalformedError("it is a tool call in a form that cannot be read", unstructured=True)
        if not values and text.lstrip("`json \n").startswith("{") and is_bare:
            raise MalformedError("its JSON is not complete and valid")
        return self._answer(final[1]) if (final := _FINAL_ANSWER.match(text)) else self._answer(text, reply)

    def _call_in(self, value: dict[str, Any], is_bare: bool) -> RequestedCall | None:
        value = next((value[key] for key in _NAME_KEYS if isinstance(value.get(key), dict)), value)
        name_key = next((key for key in _NAME_KEYS if value.get(key) and isinstance(value[key], str)), None)
        args_key = next((key for key in ARGUMENT_KEYS if key in value), None)
        # An answer may itself be JSON with a "name" or a "tool", so a call needs more than that.
        if name_key and ((args_key and is_bare) or ((args_key or name_key == "tool") and self._known(value[name_key]))):
            flat = {key: item for key, item in value.items() if key not in (name_key, "thought")}
            return self._call(value[name_key], decoded(value[args_key] or {}) if args_key else flat)
        return None

    def _answer(self, text: str | None, reply: AIMessage | None = None) -> Turn:
        if not text or not text.strip():
            raise MalformedError("its answer is empty")
        return new_turn(self.messages, [], text.strip(), reply)

    def _call(self, name: str, args: Any) -> RequestedCall:
        return self._checked(RequestedCall("", name, args))

    def _checked(self, call: RequestedCall) -> RequestedCall:
        known = self._known(call.name)
        if known is None:
            raise MalformedError(f"there is no tool {call.name!r}. {self._valid_names()}")
        if not isinstance(call.args, dict):
            raise MalformedError(f"the arguments of {known} are not a complete JSON object")
        return replace(call, name=known)

    def _known(self, name: str) -> str | None:
        names = [*(action.name for action in self.actions), *self.unlisted]
        if name in names:
            return name
        bare = name.strip().removeprefix("functions.").casefold()
        return next((known for known in names if bare in (known.casefold(), wire_name(known).casefold())), None)

    def _valid_names(self) -> str:
        names = dict.fromkeys(action.name for action in self.actions)
        return f"The tools are: {', '.join(names)}" if names else "There are no tools"


def _imagines_result(text: str) -> bool:
    action = _ACTION.search(text)
    return bool(action and _OBSERVATION.search(text, action.end()))
