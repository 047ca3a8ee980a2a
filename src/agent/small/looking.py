"""The look-ups that a question needs. The model picks the first. Another follows only for a reason in the question."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...memory.language.words import mentions, terms
from ...models.request import Action
from ...runs.run import Step
from .grounding import Known
from .moves import Moves
from .offer import ARITHMETIC, Offer
from .parameters import is_identifier, kind_of
from .prompter import Choice, Prompter, is_callable
from .results import as_prose, rows, value_of
from .subjects import CODE, JOINS, set_against, subject_of
from .verbs import name_terms, name_words, topic

_MOST_CALLS = 6

Rank = Callable[[str], Sequence[str]]
"""The names of the tools, the nearest to a text in meaning first."""


@dataclass(frozen=True)
class LookUps:
    offer: Offer
    moves: Moves
    prompter: Prompter
    rank: Rank

    def make(self, key: object, prompt: str, known: Known, procedures: Sequence[Action] = ()) -> list[Step]:
        steps: list[Step] = []
        for number in range(_MOST_CALLS):
            so_far = replace(known, steps=[*known.steps, *steps])
            choose = partial(self._next, prompt, so_far, steps, procedures)
            if (step := self.moves.call((key, number), choose)) is None:
                break
            steps.append(step)
        return steps

    def _next(self, prompt: str, known: Known, steps: Sequence[Step], procedures: Sequence[Action]) -> Choice | None:
        if not any(step.ok for step in steps):
            return self._first(prompt, known, steps, procedures) if len(steps) < 3 else None
        choice = self._sibling(known, steps) or self._follow_up(prompt, known, steps)
        return choice if choice and not _was_made(choice, steps) else None

    def _first(self, prompt: str, known: Known, failed: Sequence[Step], procedures: Sequence[Action]) -> Choice | None:
        search = self.offer.search
        fitting = [] if failed else _covering(procedures, self.offer.look_ups, known.request)
        listed = [*self.offer.look_ups, *fitting]
        open = [tool for tool in listed if is_callable(tool, known) and all(s.tool != tool.name for s in failed)]
        by_code = [tool for tool in open if _takes_named_code(tool, known.request)]
        by_code = by_code or [
            tool for tool in open if failed and _takes_code(tool) and not _is_downstream(tool, listed)
        ]
        open = [tool for tool in open if not by_code or tool in by_code or not (_takes_code(tool) or _calculates(tool))]
        related = [tool for tool in open if tool is not search and _is_related(tool, known)]
        if search in open and search and not related:
            return Choice(search, {"query": known.request})
        # It favours some names whatever the question, so it chooses only among tools that words or meaning suggest.
        nearest = [tool for name in self.rank(known.request) for tool in open if tool.name == name and not failed]
        for candidates in ([*related, *nearest[:1], *fitting, search], related or nearest[1:2]):
            if candidates := [tool for tool in open if tool in candidates]:
                choice = self.prompter.call(prompt, listed, candidates, known)
                if choice.tool is search:
                    return Choice(choice.tool, {"query": known.request})
                if not choice.missing:
                    return choice
                open.remove(choice.tool)
        return None

    def _sibling(self, known: Known, steps: Sequence[Step]) -> Choice | None:
        """The last look-up again, for the other thing that the question names: "Mira or Jonas"."""
        last = steps[-1]
        tool = next((tool for tool in self.offer.look_ups if tool.name == last.tool), None)
        if tool is None or tool is self.offer.search or not JOINS.search(known.request):
            return None
        for name, value in last.args.items() if last.ok else ():
            others = known.choices(tool, name)
            if others is None:
                others = set_against(str(value), known.request, topic(tool))
            elif kind_of(tool.parameters["properties"][name]) in ("integer", "number") and not is_identifier(name):
                continue
            is_linked = str(value) not in known.request and len({step.tool for step in steps}) > 1
            if is_linked and sum(step.tool == steps[0].tool for step in steps) < 2:
                continue
            for other in others:
                if not _was_made(choice := Choice(tool, last.args | {name: other}), steps):
                    return choice
        return None

    def _follow_up(self, prompt: str, known: Known, steps: Sequence[Step]) -> Choice | None:
        """A tool that speaks of something in the question that no result has, or that opens a bare reference."""
        done = [step for step in steps if step.ok]
        if self.offer.search and done[-1].tool == self.offer.search.name:
            return None
        unmet = subject_of(known.request) - set(terms(as_prose(done, "")))
        used = {step.tool for step in done}
        fresh = [t for t in self.offer.look_ups if t.name not in used and t is not self.offer.search]
        fresh = [tool for tool in fresh if is_callable(tool, known)]
        fields = {key for step in done for row in rows(value_of(step)) for key in row}
        linked = [tool for tool in fresh if _is_linked(tool, fields, done)]
        said = set().union(*(topic(tool) for tool in self.offer.look_ups if tool.name in used))
        open = [tool for tool in fresh if (unmet if tool in linked else unmet - said) & topic(tool)]
        open = [tool for tool in open if not _calculates(tool)]  # its numbers may still be to come
        is_answered = any(name_terms(key) & subject_of(known.request) for key in fields if not is_identifier(key))
        if not open and re.search(ARITHMETIC, known.request, re.I):
            open = [tool for tool in fresh if _calculates(tool)][:1] * (not any(map(_has_calculated, steps)))
        open = open or (linked if unmet and not is_answered and len(used) == 1 else [])
        if not open:
            return None
        choice = self.prompter.call(f"{as_prose(done, known.request)}\n\n{prompt}", self.offer.look_ups, open, known)
        return None if choice.missing else choice


def _covering(procedures: Sequence[Action], look_ups: Sequence[Action], question: str) -> list[Action]:
    """A procedure's answer is final, so it must speak of all in the question that any tool speaks of."""
    asked = subject_of(question) & set().union(*map(topic, [*procedures, *look_ups]))
    is_single = asked and not re.search(r"\b(?:and|or|than)\b", question)
    return [procedure for procedure in procedures if is_single and asked <= topic(procedure)]


def _takes_code(tool: Action) -> bool:
    return any(map(is_identifier, tool.parameters.get("required", ())))


def _is_downstream(tool: Action, others: Sequence[Action]) -> bool:
    """Whether another tool says that it gives what this one takes."""
    names = tool.parameters.get("required", ())
    return any(
        n in other.description and n not in other.parameters.get("properties", ()) for n in names for other in others
    )


def _takes_named_code(tool: Action, question: str) -> bool:
    """The code in "order A17" is for a tool that takes an order_id."""
    names = filter(is_identifier, tool.parameters.get("required", ()))
    return any(mentions(question, f"{name_words(name)[0]} {code}") for name in names for code in CODE.findall(question))


def _is_related(tool: Action, known: Known) -> bool:
    takes_code = _takes_code(tool) and CODE.search(known.request)
    return bool(subject_of(known.request) & topic(tool) or takes_code or tool.name == "calculator")


def _is_linked(tool: Action, fields: set[str], done: Sequence[Step]) -> bool:
    given = {name for step in done for name in step.args}
    return any(name in fields or is_identifier(name) for name in set(tool.parameters.get("required", ())) - given)


def _calculates(tool: Action) -> bool:
    kinds = [kind_of(schema) for schema in tool.parameters.get("properties", {}).values()]
    return tool.name == "calculator" or (len(kinds) > 1 and set(kinds) <= {"integer", "number"})


def _has_calculated(step: Step) -> bool:
    return step.tool == "calculator" or (len(step.args) > 1 and not any(isinstance(v, str) for v in step.args.values()))


def _was_made(choice: Choice, steps: Sequence[Step]) -> bool:
    return any(
        step.tool == choice.tool.name
        and all(str(step.args.get(k)).lower() == str(v).lower() for k, v in choice.args.items())
        for step in steps
    )
