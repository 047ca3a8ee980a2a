"""Carrying out a command: its condition is weighed, its one change is made, and code says what happened."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...formats.text import shorten
from ...memory.language.words import content_terms, terms
from ...models.request import Action
from ...runs.run import Step
from .commands import Command
from .grounding import Known
from .looking import LookUps
from .moves import CannotError, Moves
from .parameters import ADDRESSES, is_identifier
from .prompter import Choice, Prompter
from .results import as_prose
from .subjects import CALENDAR, listed_after
from .verbs import name_words, names_object, topic
from .weighing import holds

_REFERS = re.compile(r"\b(?:he|she|it|its|they|him|her|his|them|their|my|there|that one)\b", re.I)
_LONGEST_REPORT = 200


@dataclass(frozen=True)
class Changes:
    look_ups: LookUps
    moves: Moves
    prompter: Prompter
    goal: str
    background: str
    """The user's profile, memories and earlier turns."""

    def carry_out(self, key: int, command: Command, tools: Sequence[Action], known: Known) -> Iterator[str]:
        """Gives the lines of the report."""
        if condition := command.condition:
            prompt = f"{self.background}\n{self.goal}\nFirst find out: {condition.text}".lstrip()
            steps = self.look_ups.make(condition.text, prompt, replace(known, request=condition.text))
            verdict, found = holds(condition.text, steps, self.prompter), as_prose(steps, condition.text)
            if verdict is None:
                raise CannotError(
                    f'I cannot tell whether "{condition.text}" holds, so I did not {_it(command)}. {found}'
                )
            if verdict != condition.wanted:
                yield f"{found} So I did not {_it(command)}."
                return
            known = replace(known, steps=[*known.steps, *steps])
            yield found
        step = self.moves.call((key, "change"), partial(self._choose, key, command, tools, known))
        if step is None:
            raise CannotError(f"I did not {_it(command)} a second time.")
        yield _report(step, command)
        tool = next((tool for tool in tools if tool.name == step.tool), tools[0])
        for choice in _for_the_others(tool, step, command):
            if other := self.moves.call((key, choice.args), partial(replace, choice)):
                yield _report(other, command)

    def _choose(self, key: int, command: Command, tools: Sequence[Action], known: Known) -> Choice:
        """What is missing is looked up, and then asked for. It is never guessed."""
        whole = f"{self.background}\n{self.goal}\nNow do only this: {command.text}".lstrip()
        prompt = whole if _REFERS.search(command.text) else command.text
        choice = self.prompter.call(prompt, tools, tools, known)
        if any(is_identifier(name) or name in ADDRESSES for name in choice.missing):
            steps = self.look_ups.make((key, "find"), f"First look up what this needs: {prompt}", known)
            known = replace(known, steps=[*known.steps, *steps])
            prompt = f"{as_prose(known.steps, command.text)}\n{prompt}".lstrip()
            choice = self.prompter.call(prompt, tools, [choice.tool], known)
        if not (names_object(choice.tool, command.verb, self.goal) or _explains(choice, command)):
            raise CannotError(f"None of my tools can {_it(command)}.")
        for name in choice.missing:
            wanted = " ".join(name_words(name))
            reply = self.moves.ask((key, name), f'To {_it(command)}, I need a value for "{wanted}". What is it?')
            choices = replace(known, request=reply, context=(), steps=()).choices(choice.tool, name)
            if choices is not None and len(choices) != 1:
                raise CannotError(f'I cannot read "{reply}" as the {wanted}, so I did not {_it(command)}.')
            choice = Choice(choice.tool, choice.args | {name: choices[0] if choices else reply.strip()})
        return choice


def _for_the_others(tool: Action, step: Step, command: Command) -> list[Choice]:
    """The same change for each further thing of a list, as in "Add butter and eggs"."""
    short = {name: value for name, value in step.args.items() if isinstance(value, str) and len(value.split()) < 4}
    for name, value in short.items():
        others = listed_after(value, command.text, topic(tool))
        others = [other for other in others if other.lower() not in str(step.args).lower()]
        # With a number in each part, as in "2 pens and 3 pads", the parts differ in more than this value.
        if others and (len(step.args) == 1 or not re.search(rf"\d.*{re.escape(value)}.*\d", command.text, re.I)):
            return [Choice(tool, step.args | {name: other}) for other in others]
    return []


def _explains(choice: Choice, command: Command) -> bool:
    """Whether the call accounts for every word, as add_item("milk") does for "Add milk"."""
    left = set(content_terms(command.text)[1:]) - set(terms(str(choice.args))) - CALENDAR - {"off", "out"}
    return not left - topic(choice.tool)


def _report(step: Step, command: Command) -> str:
    given = ", ".join(f"{' '.join(name_words(name))}: {value}" for name, value in step.args.items())
    call = " ".join(name_words(step.tool)) + f" ({given})" * bool(given)
    if step.outcome == "planned":
        return f"Planned: {call}."
    if not step.ok:
        raise CannotError(f"I tried to {_it(command)}. {step.text}")
    return f"Done: {call}. Result: {shorten(step.text, _LONGEST_REPORT)}"


def _it(command: Command) -> str:
    return command.text[:1].lower() + command.text[1:]
