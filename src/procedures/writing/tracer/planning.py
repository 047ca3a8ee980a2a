"""From one recorded run to a plan: which calls mattered, and how far they can be made without a model."""

import re
from collections.abc import Collection

from ....memory.language.words import in_words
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
    detours = set() if whole.acts else whole.detours()
    kept = [call for call, step in zip(calls, whole.steps, strict=True) if step.variable not in detours]
    return (whole if len(kept) == len(calls) else _Tracing(recording, kept)).plan(actions)


class _Tracing:
    def __init__(self, recording: Recording, calls: list[RecordedCall]) -> None:
        self.recording, self.acts = recording, bool(recording.side_effects)
        names = Names([*HELPERS, *(function_name(call.tool) for call in calls)])
        given = [part for call in calls for _, part in nodes(call.args)]
        self.goal = GoalValues(recording.goal.strip(), recording.now.date(), names, given)
        self.results = Results(self.goal, names, reads_prose=not self.acts)
        self.arguments: list[Arguments] = []
        variables = []
        for place, call in enumerate(calls):
            self.arguments.append(Arguments(call, self.goal, self.results, after_a_read=place > 0))
            variables.append(
                names.new(english.READING_VERB.sub("", call.tool), "found" if call.read_only else "outcome")
            )
            self.results.add(variables[-1], call)
        self.answer = answer_code(recording.model_copy(update={"calls": calls}), self.goal, self.results)
        self.steps = []
        for call, variable, arguments in zip(calls, variables, self.arguments, strict=True):
            arguments.weigh_constants(is_approved=self.acts)
            guess = names_in(*arguments.codes.values()) & self.results.guessed
            doubt = f"nothing shows which item {call.tool} is to be given" if guess else arguments.doubt
            self.steps.append(Step(call.tool, call.read_only, variable, arguments.codes, doubt))
        # A value of the goal that no call took may be a limit, or the other side of a comparison.
        self.has_unused_value = bool(self.goal.unused_values(" ".join(map(str, given))))

    def detours(self) -> set[str]:
        """The reads that the answer does not rest on, where no choice can have rested on them either."""
        if self.answer is None or self.has_unused_value or english.COMPARISON.search(self.goal.fixed_words):
            return set()
        needed = self._needed([self.answer])
        needed_tools = {step.tool for step in self.steps if step.variable in needed}
        return {
            step.variable
            for place, step in enumerate(self.steps)
            if step.variable not in needed
            and step.tool not in needed_tools
            and names_in(*step.args.values()) & self.goal.args.keys() <= needed
            and not any(later.has_free_constants for later in self.arguments[place + 1 :])
        }

    def plan(self, actions: Collection[str]) -> Plan:
        blocked = [(place, each.obstacle) for place, each in enumerate(self.arguments) if each.obstacle]
        stop, obstacle = blocked[0] if blocked else (len(self.steps), None)
        answer = self._report() if self.acts else self._finding()
        if not self.acts:
            obstacle = self._why_no_look_up(answer, actions) or obstacle
        guards = self._guards()
        if obstacle:  # it only reads, and the model sees all that it read
            changes = (place for place, step in enumerate(self.steps) if not step.read_only)
            stop, guards, answer = min([stop, *changes]), Guards(), None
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

    def _report(self) -> Code | None:
        """What the last change says of itself, unless the demonstrated answer is made from that."""
        last = next(step.variable for step in reversed(self.steps) if not step.read_only)
        if self.answer and (last in self._needed([self.answer]) or self.steps[-1].read_only):
            return self.answer
        if english.asks_for_information(self.goal.fixed_words):  # its tools may only be undeclared reads
            return None
        return ((last,), ' or "Done."')

    def _finding(self) -> Code | None:
        """None if it may rest on a read, or on the goal, in a way that cannot be seen."""
        uses_all = self.answer and {step.variable for step in self.steps} <= self._needed([self.answer])
        return self.answer if uses_all and not self.has_unused_value else None

    def _why_no_look_up(self, answer: Code | None, actions: Collection[str]) -> str | None:
        """A run that changed nothing may have been a change that was declined, or that failed."""
        if failed := next((call for call in self.recording.calls if not call.read_only), None):
            return f"what was done rested on a failure of {failed.tool}"
        words = self.goal.fixed_words
        is_question, later_clauses = english.asks_for_information(words), english.NEXT_CLAUSE.findall(words)
        # In words that are not understood, any further clause may be one.
        if english.CONDITION.search(words) or (actions and not is_question and re.search(r"\w\W*[,;] \w+ \w", words)):
            return "the goal may have a condition, and a run shows only one way that it can go"
        verbs = english.terms(*(verb for action in actions for verb in in_words(action).split()[:1]))
        if verbs & english.terms(*(later_clauses if is_question else [words])):
            return "the goal may call for a change, and the run that was seen made none"
        return None if is_question or answer else "what follows from these results has to be judged"

    def _guards(self) -> Guards:
        codes = [*(code for step in self.steps for code in step.args.values()), self.answer or ()]
        used = {each for code in codes for piece in code if isinstance(piece, tuple) for each in piece}
        guarding, needed = Guarding(self.goal, self.results, used), self._needed(codes)
        for step in self.steps:
            if step.read_only and (self.acts or step.variable in needed):
                guarding.add(step.variable)
        return guarding.guards

    def _needed(self, codes: list[Code]) -> set[str]:
        return needed_names(codes, self.steps, self.results.parts)
