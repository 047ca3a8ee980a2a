"""The few questions that a small model is asked. Each begins with what does not change, which its server caches."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from ...formats.text import shorten
from ...models.request import Action, JsonSchema
from ..answer_stream import AnswerStream
from ..run_model import RunModel
from .grounding import Known
from .parameters import MESSAGES, kind_of

_CALLING = """You are an expert in calling functions. Make the function call that the user needs.

You have access to the following tools:
<tools>{tools}</tools>

Reply with only this JSON: {{"name": "function", "arguments": {{"argument": "value"}}}}"""
_SORTING = (
    'Say what a message needs: "knowledge" for general knowledge, sums, the date, writing or small talk, and '
    '"records" for facts about particular people, things or places that must be looked up.'
)
_SORTED = {
    "Who wrote Hamlet?": "knowledge",
    "Is the printer working?": "records",
    "What time is it?": "knowledge",
    "How much does Sam owe?": "records",
    "Good morning!": "knowledge",
    "How many are left?": "records",
    "How many metres are in a mile?": "knowledge",
}
_READING = "Answer the question from the text, in one sentence."
_LONGEST_DESCRIPTION = 200
_LONGEST_VALUE, _LONGEST_TEXT = 80, 200  # characters; it otherwise runs on, inventing as it goes


@dataclass(frozen=True)
class Choice:
    tool: Action
    args: dict[str, Any]

    @property
    def missing(self) -> list[str]:
        return [name for name in self.tool.parameters.get("required", ()) if name not in self.args]


class Prompter:
    def __init__(self, model: RunModel, instructions: str) -> None:
        self._model, self._instructions = model, instructions
        self._replies: dict[str, Any] = {}

    def call(self, prompt: str, listed: Sequence[Action], open: Sequence[Action], known: Known) -> Choice:
        """A call of one of the `open` tools, without the arguments that the model made up."""
        choices = {tool.name: {name: known.choices(tool, name) for name in _properties(tool)} for tool in open}
        forms = [_form(tool, choices[tool.name]) for tool in open]
        reply: dict[str, Any] = {"name": open[0].name, "arguments": {}}
        if len(open) > 1 or forms[0]["properties"]["arguments"]["properties"]:
            system = _CALLING.format(tools=json.dumps([*map(_listing, listed)], ensure_ascii=False))
            reply = self._ask([SystemMessage(system), HumanMessage(prompt)], {"type": "object", "anyOf": forms})
        tool = next(tool for tool in open if tool.name == reply["name"])
        written = {name: known.mended(tool, name, value) for name, value in reply["arguments"].items()}
        given = _settled(tool, choices[tool.name]) | written
        return Choice(tool, {name: value for name, value in given.items() if known.allows(tool, name, value)})

    def needs_records(self, question: str) -> bool:
        """Asked for a JSON object, or with other examples, it takes most questions for general knowledge."""
        shots = [message for text, sort in _SORTED.items() for message in (HumanMessage(text), AIMessage(f'"{sort}"'))]
        return "knowledge" not in self._say([_SORTING], [*shots, HumanMessage(question)], None)[:20]

    def field(self, question: str, names: Sequence[str]) -> str:
        system = 'Which field is the question about? Reply with only this JSON: {"field": "name"}'
        messages = [SystemMessage(system), HumanMessage(f"Fields: {', '.join(names)}\n{question}")]
        return str(self._ask(messages, _object({"field": {"enum": list(names)}}, ["field"]))["field"])

    def answer(self, facts: str, question: str, stream: AnswerStream | None = None) -> str:
        if facts:
            return self._say([_READING, self._instructions], [HumanMessage(f"{facts}\n\nQuestion: {question}")], stream)
        return self.talk([], question, stream)

    def talk(self, turns: Sequence[tuple[str, str]], words: str, stream: AnswerStream | None) -> str:
        earlier = [message for goal, answer in turns for message in (HumanMessage(goal), AIMessage(answer))]
        return self._say([self._instructions, "Answer briefly."], [*earlier, HumanMessage(words)], stream)

    def _say(self, system: Sequence[str], said: Sequence[BaseMessage], stream: AnswerStream | None) -> str:
        messages = [SystemMessage("\n".join(system)), *said]
        if (key := repr(messages)) not in self._replies:
            options = self._model.options()
            if stream:
                stream.retract()
                options["on_restart"] = stream.retract
            on_text = stream.write if stream else None
            self._replies[key] = self._model.gateway.turn(messages, [], on_text=on_text, **options).text
        return str(self._replies[key])

    def _ask(self, messages: Sequence[BaseMessage], schema: JsonSchema) -> Any:
        if (key := repr((messages, schema))) not in self._replies:
            self._replies[key] = self._model.gateway.ask(messages, schema, **self._model.options())
        return self._replies[key]


def is_callable(tool: Action, known: Known) -> bool:
    return all(known.choices(tool, name) != [] for name in tool.parameters.get("required", ()))


def _properties(tool: Action) -> dict[str, Any]:
    return dict(tool.parameters.get("properties", {}))


def _settled(tool: Action, choices: dict[str, list[Any] | None]) -> dict[str, Any]:
    """The required arguments that can have one value only. The model need not write them."""
    return {name: only[0] for name in tool.parameters.get("required", ()) if len(only := choices[name] or []) == 1}


def _form(tool: Action, choices: dict[str, list[Any] | None]) -> dict[str, Any]:
    settled = _settled(tool, choices)
    properties: dict[str, Any] = {}
    for name, schema in _properties(tool).items():
        if choices[name] and name not in settled:
            properties[name] = {"enum": choices[name]}
        elif choices[name] is None:
            is_text = kind_of(schema) == "string" and "enum" not in schema
            properties[name] = (
                {"type": "string", "maxLength": _LONGEST_TEXT if name in MESSAGES else _LONGEST_VALUE}
                if is_text
                else schema
            )
    required = [name for name in tool.parameters.get("required", ()) if name in properties]
    return _object({"name": {"const": tool.name}, "arguments": _object(properties, required)}, ["name", "arguments"])


def _object(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _listing(tool: Action) -> dict[str, Any]:
    parameters = {name: {"type": kind_of(schema) or "string"} for name, schema in _properties(tool).items()}
    return {"name": tool.name, "description": shorten(tool.description, _LONGEST_DESCRIPTION), "parameters": parameters}
