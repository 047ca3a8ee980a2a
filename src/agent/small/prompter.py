"""The few questions that a small model is asked. Each begins with what does not change, which its server caches."""

import json
from collections.abc import Sequence
from typing import Any

from cachetools import LRUCache, cachedmethod
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from ...formats.text import shorten
from ...models.request import Action, JsonSchema
from ..answer_stream import AnswerStream
from ..run_model import RunModel
from . import examples
from .grounding import Known, is_written
from .moves import Choice

_CALLING = """You are an expert in calling functions. Make the function calls that the user needs, one for each thing.

{tools}

Reply with only this JSON: {{"calls": [{{"name": "function", "arguments": {{"argument": "value"}}}}]}}"""
_READING = "Answer the question from the text, in one sentence."
_LONGEST_DESCRIPTION = 200
_LONGEST_TEXT = 160  # characters; it otherwise runs on, inventing as it goes
_MOST_CALLS = 4


class Prompter:
    """It keeps its replies, since each turn asks its questions again."""

    def __init__(self, model: RunModel, instructions: str) -> None:
        self._model, self._instructions = model, instructions
        self._replies: LRUCache[str, Any] = LRUCache(64)

    def kind(self, goal: str) -> str:
        return self._choose(examples.KIND, goal, ["question", "change", "remark"])

    def needs_records(self, question: str) -> bool:
        """Asked for a JSON object, it takes most questions for general knowledge."""
        shown = examples.NEEDS.examples.items()
        shots = [message for text, needs in shown for message in (HumanMessage(text), AIMessage(f'"{needs}"'))]
        return "knowledge" not in self._say([examples.NEEDS.instruction], [*shots, HumanMessage(question)], None)[:20]

    def formula(self, text: str, variables: Sequence[str], formulas: Sequence[str]) -> str:
        return self._choose(examples.FORMULA, f"Variables: {', '.join(variables)}\n{text}", formulas)

    def calls(self, prompt: str, listed: Sequence[Action], open: Sequence[Action], known: Known) -> list[Choice]:
        """Of the `open` tools. An argument for which nothing is known is left out."""
        forms = [_form(tool, known) for tool in open]
        if len(open) == 1 and not forms[0]["properties"]["arguments"]["properties"]:
            return [Choice(open[0], {})]
        system = SystemMessage(_CALLING.format(tools="\n".join(map(_signature, listed))))
        calls = {"type": "array", "minItems": 1, "maxItems": _MOST_CALLS, "items": {"anyOf": forms}}
        written = self._ask([system, HumanMessage(prompt)], _object({"calls": calls}))["calls"]
        tools = {tool.name: tool for tool in open}
        choices = [known.grounded(tools[call["name"]], call["arguments"]) for call in written]
        return [choice for place, choice in enumerate(choices) if choice not in choices[:place]]

    def answer(self, facts: str, question: str, stream: AnswerStream | None) -> str:
        return self._say([_READING, self._instructions], [HumanMessage(f"{facts}\n\nQuestion: {question}")], stream)

    def talk(self, turns: Sequence[tuple[str, str]], words: str, stream: AnswerStream | None) -> str:
        earlier = [message for goal, answer in turns for message in (HumanMessage(goal), AIMessage(answer))]
        return self._say([self._instructions, "Answer briefly."], [*earlier, HumanMessage(words)], stream)

    def _choose(self, question: examples.Question, text: str, options: Sequence[str]) -> str:
        messages: list[BaseMessage] = [SystemMessage(question.instruction)]
        for example, reply in question.examples.items():
            messages += [HumanMessage(example), AIMessage(json.dumps({question.field: reply}))]
        schema = _object({question.field: {"enum": list(dict.fromkeys(options))}})
        return str(self._ask([*messages, HumanMessage(text)], schema)[question.field])

    @cachedmethod(lambda self: self._replies, key=lambda _, messages, schema: repr((messages, schema)))
    def _ask(self, messages: Sequence[BaseMessage], schema: JsonSchema) -> Any:
        return self._model.gateway.ask(messages, schema, **self._model.options())

    @cachedmethod(lambda self: self._replies, key=lambda _, system, said, stream: repr((system, said)))
    def _say(self, system: Sequence[str], said: Sequence[BaseMessage], stream: AnswerStream | None) -> str:
        options = self._model.options()
        if stream:
            stream.retract()
            options["on_restart"] = stream.retract
        messages = [SystemMessage("\n".join(system)), *said]
        return self._model.gateway.turn(messages, [], on_text=stream.write if stream else None, **options).text


def _form(tool: Action, known: Known) -> JsonSchema:
    values: dict[str, Any] = {}
    for name in _parameters(tool):
        if choices := known.choices(tool, name):
            values[name] = (
                {"type": "string", "maxLength": _LONGEST_TEXT} if is_written(tool, name) else {"enum": choices}
            )
    arguments = _object(values) | {"required": [n for n in tool.parameters.get("required", ()) if n in values]}
    return _object({"name": {"const": tool.name}, "arguments": arguments})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _parameters(tool: Action) -> list[str]:
    return list(tool.parameters.get("properties", ()))


def _signature(tool: Action) -> str:
    return f"{tool.name}({', '.join(_parameters(tool))}): {shorten(tool.description, _LONGEST_DESCRIPTION)}"
