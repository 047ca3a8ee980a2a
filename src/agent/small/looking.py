"""The look-ups that a question needs. The model picks the first ones, and code follows the references in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...formats.dates import days
from ...memory.language.words import content_terms, mentions
from ...models.request import Action
from ...runs.run import Step
from .grounding import Known, is_identifier, names_in
from .moves import Choice, Moves
from .offer import Offer, is_related, name_terms, name_words, topic
from .prompter import Prompter
from .results import Finding, as_prose, findings_of

_MOST_ROUNDS = 3
_MOST_OTHERS = 3


@dataclass(frozen=True)
class LookUps:
    offer: Offer
    moves: Moves
    prompter: Prompter

    def make(self, prompt: str, known: Known, procedures: Sequence[Action] = ()) -> list[Step]:
        steps: list[Step] = []
        for round in range(_MOST_ROUNDS):
            if any(step.ok for step in steps):
                choose = partial(self._follow, known, steps)
            else:
                choose = partial(self._begin, prompt, known, {step.tool for step in steps}, procedures)
            if not (made := self.moves.call((prompt, round), choose)):
                break
            steps += made
        return steps

    def _begin(self, prompt: str, known: Known, failed: set[str], procedures: Sequence[Action]) -> list[Choice]:
        look_ups, search = self.offer.look_ups, self.offer.search
        fitting = [] if failed else _covering(procedures, look_ups, known.request)
        usable = [tool for tool in look_ups if tool.name not in failed and _is_callable(tool, known)]
        named = [tool for tool in usable if _is_named_for_code(tool, known)]
        usable = [tool for tool in usable if not named or tool in named or not _identifiers(tool)]
        if failed:
            usable = [tool for tool in usable if is_related(tool, known.request)]
        if search and search.name not in failed and not any(is_related(t, known.request) for t in [*usable, *fitting]):
            return [Choice(search, {"query": known.request})]
        if not (open := [*fitting, *self.offer.suggested(known.request, usable)]):
            return []
        first, *others = self.prompter.calls(prompt, [*self.offer.listed, *fitting], open, known)
        if first.missing:
            return []
        if first.tool in fitting:
            return [first]
        return [first, *([other for other in others if other.tool is first.tool] or _for_other_names(first, known))]

    def _follow(self, known: Known, steps: Sequence[Step]) -> list[Choice]:
        """The tools that take what a result gave, if they speak of something in the question that is still open."""
        findings = findings_of(steps)
        asked = set(content_terms(known.request))
        unmet = asked - set(content_terms(as_prose(findings, "")))
        fields = [name for finding in findings for name in finding.record(known.request) if name != finding.source]
        is_answered = any(asked & name_terms(name) for name in fields if not is_identifier(name))
        for tool in self.offer.look_ups:
            if all(finding.source != tool.name for finding in findings) and (unmet & topic(tool) or not is_answered):
                linked = [choice for finding in findings if (choice := _linked(tool, finding, known))]
                if linked:
                    return linked
        return []


def _for_other_names(choice: Choice, known: Known) -> list[Choice]:
    """The same look-up for each further name, as in "Mira or Jonas". The model stops at the first."""
    names = [name for name in dict.fromkeys(names_in(known.request)) if not days(name, known.today)]
    for parameter, value in choice.args.items():
        if value in names:
            others = [name for name in names if name not in choice.args.values()]
            others = [name for name in others if name in known.choices(choice.tool, parameter)]
            return [Choice(choice.tool, choice.args | {parameter: name}) for name in others[:_MOST_OTHERS]]
    return []


def _linked(tool: Action, finding: Finding, known: Known) -> Choice | None:
    known = replace(known, findings=[finding])
    required = tool.parameters.get("required", ())
    choices = {name: known.returned(tool, name) or known.choices(tool, name) for name in required}
    if any(known.returned(tool, name) for name in required) and all(len(each) == 1 for each in choices.values()):
        return Choice(tool, {name: each[0] for name, each in choices.items()})
    return None


def _identifiers(tool: Action) -> list[str]:
    return list(filter(is_identifier, tool.parameters.get("required", ())))


def _is_named_for_code(tool: Action, known: Known) -> bool:
    """The code in "loan L-204" is for a tool that takes a loan_id."""
    pairs = (f"{name_words(name)[0]} {code}" for name in _identifiers(tool) for code in known.choices(tool, name))
    return any(mentions(known.request, pair) for pair in pairs)


def _is_callable(tool: Action, known: Known) -> bool:
    return all(known.choices(tool, name) for name in tool.parameters.get("required", ()))


def _covering(procedures: Sequence[Action], look_ups: Sequence[Action], question: str) -> list[Action]:
    """A procedure's answer is final, so it must speak of all in the question that any tool speaks of."""
    asked = set(content_terms(question)) & set().union(*map(topic, [*procedures, *look_ups]))
    return [procedure for procedure in procedures if asked and asked <= topic(procedure)]
