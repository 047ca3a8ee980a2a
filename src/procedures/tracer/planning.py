"""From one recorded run to a plan: which calls mattered, and how far they can be made without a model."""

import re
from collections.abc import Collection
from datetime import time

from ..python_text import Names, constant, function_name
from ..recording import RecordedCall, Recording
from . import english
from .answers import answer_code
from .arguments import Arguments
from .goal_values import GoalValues
from .guards import Guarding
from .plan import Code, Guards, Plan, Step, names_in, needed_names
from .results import Results, nodes
from .writing import HELPERS

_LATEST_UNCLEAR_HOUR = 7
_MARKS_OF_CODE = "'\"`;|&$<>\\"


def plan_of(recording: Recording, actions: Collection[str]) -> Plan:
    calls: list[RecordedCall] = []
    for call in recording.calls:
        last_change = max((place for place, each in enumerate(calls) if not each.read_only), default=0)
        if call.ok and not (call.read_only and call in calls[last_change:]):
            calls.append(call)
    whole = _Tracing(recording, calls)
    kept = [call for call, step in zip(calls, whole.steps, strict=True) if step.variable not in whole.detours()]
    return (whole if len(kept) == len(calls) else _Tracing(recording, kept)).plan(actions)


class _Tracing:
    def __init__(self, recording: Recording, calls: list[RecordedCall]) -> None:
        self.recording, self.calls = recording, calls
        self.changes = [place for place, call in enumerate(calls) if not call.read_only]
        names = Names([*HELPERS, *(function_name(call.tool) for call in calls)])
        given = [part for call in calls for _, part in nodes(call.args)]
        self.goal = GoalValues(recording.goal.strip(), recording.now.date(), names, given)
        self.results = Results(self.goal, names, before_side_effects=bool(self.changes))
        self.arguments: list[Arguments] = []
        variables = []
        for place, call in enumerate(calls):
            after_a_read = any(each.read_only for each in calls[:place])
            self.arguments.append(Arguments(call, self.goal, self.results, after_a_read=after_a_read))
            variables.append(
                names.new(english.READING_VERB.sub("", call.tool), "found" if call.read_only else "outcome")
            )
            self.results.add(variables[-1], call)
        self.answer = answer_code(recording.model_copy(update={"calls": calls}), self.goal, self.results)
        self.steps = []
        for call, variable, arguments in zip(calls, variables, self.arguments, strict=True):
            arguments.weigh_constants()
            guess = names_in(*arguments.codes.values()) & self.results.guessed
            doubt = f"nothing shows which item {call.tool} is to be given" if guess else arguments.doubt
            self.steps.append(Step(call.tool, call.read_only, variable, arguments.codes, doubt))

    def detours(self) -> set[str]:
        """The reads that the answer does not rest on, where no choice can have rested on them either."""
        if self.answer is None or english.COMPARISON.search(self.goal.fixed_words):
            return set()
        needed = self._needed([self.answer, *self._codes(self.changes)])
        needed_tools = {step.tool for step in self.steps if step.variable in needed}
        return {
            step.variable
            for place, step in enumerate(self.steps)
            if step.variable not in needed
            and place > max(self.changes, default=-1)
            and step.tool not in needed_tools
            and names_in(*step.args.values()) & self.goal.args.keys() <= needed
            and not any(later.has_free_constants for later in self.arguments[place + 1 :])
        }

    def plan(self, actions: Collection[str]) -> Plan:
        guarding = self._guarding()
        stop, obstacle = len(self.steps), None
        for place, arguments in reversed(list(enumerate(self.arguments))):
            if arguments.obstacle:
                stop, obstacle = place, arguments.obstacle
        obstacle = self._decision(guarding, actions) or obstacle
        answer = self.answer
        if not self.changes and answer and not {step.variable for step in self.steps} <= self._needed([answer]):
            answer = None  # it may rest on a read in a way that cannot be seen
        if not (obstacle or answer or self.changes or english.asks_for_information(self.goal.fixed_words)):
            obstacle = "what follows from these results has to be judged"
        if obstacle:
            stop = min([stop, *self.changes])
            guarding = Guarding(self.goal, self.results, set())  # it only reads, and the model sees all that it read
        return Plan(
            kinds=self.goal.kinds,
            examples=[self.goal.example],
            args=[self.goal.args],
            steps=self.steps[:stop],
            parts=self.results.parts,
            guards=self._with_parameters(guarding.guards),
            answer=None if obstacle else answer,
            answer_is_doubtful=bool(self._needed([answer or ()]) & self.results.guessed),
            obstacle=obstacle,
        )

    def _decision(self, guarding: Guarding, actions: Collection[str]) -> str | None:
        """Why this run may have been one branch of several, if it may."""
        words = self.goal.fixed_words
        if english.CONDITION.search(words) or (self.changes and english.WAITING.search(words)):
            return "the goal has a condition"
        made = {call.tool for call in self.calls}
        for failed in (call for call in self.recording.calls if not call.ok and call.tool not in made):
            if self.changes or not failed.read_only:
                return f"what was done rested on a failure of {failed.tool}"
        if not self.changes:
            verbs = english.terms(*(english.in_words(action).split()[0] for action in actions if action.strip("_")))
            declined = verbs & english.terms(words) and not english.asks_for_information(words)
            return "the goal may call for a change, and the run that was seen made none" if declined else None
        reads = [step for step in self.steps[: self.changes[-1]] if step.read_only]
        if english.LOOP.search(words) and any(
            name in self.results.parts for name in self._needed(self._codes(self.changes))
        ):
            return "the goal has a loop"
        accounted = self._needed(self._codes(self.changes)) - set(guarding.unaccounted)
        unaccounted = [step.tool for step in reads if step.variable not in accounted]
        return f"what to do rests on the result of {unaccounted[0]}" if unaccounted else None

    def _guarding(self) -> Guarding:
        passed_on = self._codes(range(len(self.steps)))
        guarding = Guarding(self.goal, self.results, _expressions(passed_on))
        last_change = max(self.changes, default=-1)
        for step in self.steps[: last_change + 1]:
            if step.read_only:
                guarding.add(step.variable, strict=True)
            elif step is not self.steps[last_change] or self.answer not in (None, ((step.variable,),)):
                guarding.add_report(step.variable)
        # What is only read after that needs guards unless a model is going to see it.
        codes = [*passed_on, self.answer or ()]
        later = Guarding(self.goal, self.results, _expressions(codes), guarding.guards)
        for step in self.steps[last_change + 1 :]:
            if step.variable in self._needed(codes):
                later.add(step.variable, strict=False)
        return guarding

    def _with_parameters(self, guards: Guards) -> Guards:
        in_texts = names_in(*((choice,) for arguments in self.arguments for choice in arguments.inside_texts))
        example = self.goal.example
        quoted = {
            mark.parameter
            for words, mark in zip(example.words, example.marks, strict=False)
            if re.search("['\"‘“`]$", words)
        }
        for name, value in self.goal.args.items():
            if isinstance(value, time) and value.hour > _LATEST_UNCLEAR_HOUR:
                guards.differences[f"1 <= {name}.hour <= {_LATEST_UNCLEAR_HOUR}"] = f"{name} may be in the afternoon"
            if name in in_texts & quoted:  # the text around it may be a query or a command
                marks = "".join(mark for mark in _MARKS_OF_CODE if mark not in str(value))
                guards.differences[f"any([each in str({name}) for each in {constant(marks)}])"] = (
                    f"{name} may need escaping"
                )
        return guards

    def _codes(self, places: Collection[int]) -> list[Code]:
        return [code for place in places for code in self.steps[place].args.values()]

    def _needed(self, codes: list[Code]) -> set[str]:
        return needed_names(codes, self.steps, self.results.parts)


def _expressions(codes: list[Code]) -> set[str]:
    return {each for code in codes for piece in code if isinstance(piece, tuple) for each in piece}
