"""Carrying out a command: its condition is weighed, its calls are made, and code says what happened."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...formats.dates import days
from ...formats.text import shorten
from ...memory.language.words import content_terms, content_words, mentions, stem, terms
from ...runs.run import Step
from .formulas import holds
from .grounding import Known, is_identifier, numbers_in, read_all
from .looking import LookUps
from .moves import CannotError, Choice, Moves
from .offer import Offer, name_terms, name_words, topic
from .prompter import Prompter
from .results import as_prose, findings_of

CHANGES = "changes"
"""The key of the one move that makes them."""
# The model misses half of all conditions, and finds some where there are none. Others than these are left-over words.
_CONDITION = re.compile(r"\b(if|unless) ((?:[^,.;?!]|[,.](?=\d))+)", re.I)
_MOST_UNUSED_WORDS = 3
_LONGEST_REPORT = 200


@dataclass(frozen=True)
class Changes:
    offer: Offer
    moves: Moves
    prompter: Prompter
    profile: Sequence[str]

    def carry_out(self, known: Known, background: str) -> str:
        """Ends the turn with the calls, or says why there is nothing to do."""
        if not self.offer.changers:
            raise CannotError("None of my tools makes changes, so I changed nothing.")
        goal, look_ups = known.request, LookUps(self.offer, self.moves, self.prompter)
        command = goal
        if condition := _CONDITION.search(goal):
            claim, command = condition[2], f"{goal[: condition.start()]} {goal[condition.end() :]}".strip(" ,.")
            findings = [
                *known.findings,
                *findings_of(look_ups.make(f"{background}{goal}\nFirst find out: {claim}", known)),
            ]
            verdict, facts = holds(claim, command, findings, self.prompter), as_prose(findings, claim)
            if verdict is None or not command or _CONDITION.search(f"{command} {claim}"):
                raise CannotError(f'I cannot tell whether "{claim}" holds, so I changed nothing. {facts}')
            if verdict != (condition[1].lower() == "if"):
                return f"{facts} So I changed nothing."
            known = replace(known, findings=findings, request=f"{claim}, {command}")
        choices = self._choose(command, background, known)
        if any(is_identifier(name) for choice in choices for name in choice.missing):
            found = findings_of(look_ups.make(f"{background}First look up what this needs: {command}", known))
            known = replace(known, findings=[*known.findings, *found])
            choices = self._choose(command, background, known)
        _require_all_used(command, choices, known)
        choices = [self._completed(choice, known) for choice in choices]
        self._require_no_rule_against(choices)
        self.moves.call(CHANGES, lambda: choices)
        raise AssertionError("a new move ends the turn")

    def _choose(self, command: str, background: str, known: Known) -> list[Choice]:
        choices: list[Choice] = []
        for choice in self.prompter.calls(
            f"{background}{known.request}", self.offer.listed, self.offer.changers, known
        ):
            if not choices or _is_also_asked_for(choice, choices, command, known):
                choices.append(choice)
        return choices

    def _completed(self, choice: Choice, known: Known) -> Choice:
        """What is missing is asked for. It is never guessed."""
        args = dict(choice.args)
        for name in choice.missing:
            reply = self.moves.ask(f'For {_in_words(choice.tool.name)}, what is the "{_in_words(name)}"?').strip()
            meant = Known(reply, (), (), known.today).choices(choice.tool, name)
            args[name] = meant[0] if len(meant) == 1 and reply not in meant else reply
        return Choice(choice.tool, args)

    def _require_no_rule_against(self, choices: Sequence[Choice]) -> None:
        """Only the user can say whether a line of their profile that speaks of such a change applies."""
        about = set().union(*(name_terms(choice.tool.name) for choice in choices))
        for line in self.profile:
            if about.intersection(content_terms(line)):
                reply = self.moves.ask(f"You told me: {line} Shall I go ahead? Say yes or no.")
                if terms(reply) not in (["yes"], ["y"]):
                    raise CannotError(f"I changed nothing, because of your rule: {line}")


def report(steps: Sequence[Step | None]) -> str:
    """Raises CannotError unless every call was made."""
    lines = []
    for step in filter(None, steps):
        given = ", ".join(f"{_in_words(name)}: {value}" for name, value in step.args.items())
        call = f"{_in_words(step.tool)} ({given})" if given else _in_words(step.tool)
        if step.outcome == "planned":
            lines.append(f"Planned: {call}.")
        else:
            lines.append(f"{'Done' if step.ok else 'Not done'}: {call}. Result: {shorten(step.text, _LONGEST_REPORT)}")
    if not all(step and step.outcome in ("ok", "planned") for step in steps):
        raise CannotError("\n".join(lines) or "The change was not made.")
    return "\n".join(lines)


def _is_also_asked_for(choice: Choice, earlier: Sequence[Choice], command: str, known: Known) -> bool:
    """It does not know when to stop, so a further call must bring words of the command that no earlier one has used.

    The words that picked out an earlier call's record are used too, unless the command speaks of this further tool.
    """
    said, used = set(terms(command)), set(terms(_values(earlier)))
    if said.isdisjoint(topic(choice.tool).difference(*(topic(each.tool) for each in earlier))):
        given = [value for each in earlier for name, value in each.args.items() if is_identifier(name)]
        records = [row for finding in known.findings for row in finding.rows or [finding.record(command)]]
        used.update(*(terms(str(row)) for row in records if any(value in given for value in row.values())))
    return not choice.missing and not said.isdisjoint(set(content_terms(_values([choice]))) - used)


def _require_all_used(command: str, choices: Sequence[Choice], known: Known) -> None:
    """What the calls leave out may be a condition, a time or a further command. Half of one is worse than none."""
    used = " ".join([_values(choices), *(finding.about for finding in known.findings)])
    rest = command
    for text, readings in read_all(command, lambda text: days(text, known.today)).items():
        if known.today not in readings and not any(mentions(used, str(day)) for day in [text, *readings]):
            raise CannotError(f'I cannot take "{text}" into account, so I changed nothing.')
        rest = rest.replace(text, "")
    spoken_for = set(terms(f"{used} {as_prose(known.findings, command)}")).union(*(topic(c.tool) for c in choices))
    unused = [word for word in content_words(rest) if stem(word) not in spoken_for]
    unused = [word for word in unused if not (numbers_in(word) and set(numbers_in(word)) <= set(numbers_in(used)))]
    if len(unused) > _MOST_UNUSED_WORDS or any(map(str.isdigit, "".join(unused))):
        raise CannotError(f"I cannot take all of that into account ({', '.join(unused[:8])}), so I changed nothing.")


def _values(choices: Sequence[Choice]) -> str:
    return " ".join(str(value) for choice in choices for value in choice.args.values())


def _in_words(name: str) -> str:
    return " ".join(name_words(name))
