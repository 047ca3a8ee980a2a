"""From one recorded run to a plan: which calls mattered, and how far they can be made without a model."""

from collections.abc import Collection

from ...source.python_text import Names, function_name
from ...store.recording import RecordedCall, Recording
from . import english
from .answers import answer_code
from .arguments import Arguments
from .goal_values import GoalValues
from .guards import Guarding, parameter_guards
from .plan import Code, Guards, Plan, Step, names_in, needed_names
from .results import Results, nodes
from .writing import HELPERS


def plan_of(recording: Recording, actions: Collection[str]) -> Plan:
    calls: list[RecordedCall] = []
    for call in recording.calls:
        last_change = max((place for place, each in enumerate(calls) if not each.read_only), default=0)
        if call.ok and not (call.read_only and call in calls[last_change:]):
            calls.append(call)
    whole = _Tracing(recording, calls)
    detours = whole.detours()
    kept = [call for call, step in zip(calls, whole.steps, strict=True) if step.variable not in detours]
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
            after_a_read = any(map(_tells_something, calls[:place]))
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
        guards, unguarded = self._guards()
        blocked = [(place, each.obstacle) for place, each in enumerate(self.arguments) if each.obstacle]
        stop, obstacle = blocked[0] if blocked else (len(self.steps), None)
        obstacle = self._branch() or self._decision(unguarded) or self._refusal(actions) or obstacle
        answer = self.answer
        if not self.changes and answer and not {step.variable for step in self.steps} <= self._needed([answer]):
            answer = None  # it may rest on a read in a way that cannot be seen
        if not (obstacle or answer or self.changes or english.asks_for_information(self.goal.fixed_words)):
            obstacle = "what follows from these results has to be judged"
        if obstacle:  # it only reads, and the model sees all that it read
            stop, guards, answer = min([stop, *self.changes]), Guards(), None
        in_texts = names_in(*((choice,) for arguments in self.arguments for choice in arguments.inside_texts))
        guards.differences |= parameter_guards(self.goal, in_texts)
        return Plan(
            kinds=self.goal.kinds,
            examples=[self.goal.example],
            args=[self.goal.args],
            steps=self.steps[:stop],
            parts=self.results.parts,
            guards=guards,
            answer=answer,
            answer_is_doubtful=bool(self._needed([answer or ()]) & self.results.guessed),
            obstacle=obstacle,
        )

    def _branch(self) -> str | None:
        """Why this run may have been one way of several, if it may."""
        words, made = self.goal.fixed_words, {call.tool for call in self.calls}
        if english.CONDITION.search(words) or (self.changes and english.CONDITION_OF_A_CHANGE.search(words)):
            return "the goal has a condition"
        if english.LOOP.search(words) and self._needed(self._codes(self.changes)) & self.results.parts.keys():
            return "the goal has a loop"
        for call in self.recording.calls:
            if not call.ok and call.tool not in made and (self.changes or not call.read_only):
                return f"what was done rested on a failure of {call.tool}"
        return None

    def _decision(self, unguarded: set[str]) -> str | None:
        """A result before a side effect was a decision, unless the side effect took a value and guards see the rest."""
        needed = self._needed(self._codes(self.changes))
        for step in self.steps[: max(self.changes, default=0)]:
            if step.variable in unguarded or (step.read_only and step.variable not in needed):
                return f"what to do rests on the result of {step.tool}"
        return None

    def _refusal(self, actions: Collection[str]) -> str | None:
        verbs = english.terms(*(verb for action in actions for verb in english.in_words(action).split()[:1]))
        words = self.goal.fixed_words
        if not self.changes and verbs & english.terms(words) and not english.asks_for_information(words):
            return "the goal may call for a change, and the run that was seen made none"
        return None

    def _guards(self) -> tuple[Guards, set[str]]:
        """The guards, and the results that they do not cover."""
        guards, unguarded, last_change = Guards(), set(), max(self.changes, default=-1)
        passed_on = self._codes(range(len(self.steps)))
        with_answer = [*passed_on, self.answer or ()]
        for place, step in enumerate(self.steps):
            strict, is_report = place < last_change, not step.read_only
            is_taken_for_granted = is_report and self.answer not in (None, ((step.variable,),))
            if strict or is_taken_for_granted or step.variable in self._needed(with_answer):
                used = _expressions(passed_on if strict else with_answer)
                guarding = Guarding(guards, self.goal, self.results, used, strict=strict)
                guarding.add(step.variable, is_report=is_report)
                unguarded |= set() if guarding.is_complete else {step.variable}
        return guards, unguarded

    def _codes(self, places: Collection[int]) -> list[Code]:
        return [code for place in places for code in self.steps[place].args.values()]

    def _needed(self, codes: list[Code]) -> set[str]:
        return needed_names(codes, self.steps, self.results.parts)


def _tells_something(call: RecordedCall) -> bool:
    """A tool that only reads counts as a side effect until it is declared read-only."""
    return call.read_only or isinstance(call.result, dict | list) or len(str(call.result).split()) > 2


def _expressions(codes: list[Code]) -> set[str]:
    return {each for code in codes for piece in code if isinstance(piece, tuple) for each in piece}
