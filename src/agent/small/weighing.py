"""Comparisons and conditions. Code settles what it can, since the model says yes to most."""

import operator
import re
from collections.abc import Sequence
from typing import Any

from ...memory.language.words import content_terms, is_negated, mentions, stem, terms, words
from ...runs.run import Step
from ...settings.validation import is_number
from .commands import AUXILIARY
from .parameters import is_identifier
from .prompter import Prompter
from .results import as_prose, as_words, rows, value_of
from .subjects import JOINS, numbers_in, subject_of
from .verbs import name_terms, name_words

_MORE = "more|most|above|over|exceeds?|(?:high|great|bigg|larg|long|heavi|warm|hott|tall|old|prici|busi|full)e(?:r|st)"
_LESS = "less|least|below|under|(?:few|low|small|short|light|cold|cool|cheap|young|near|clos)e(?:r|st)"
_DIRECTION = re.compile(rf"\b(?:({_MORE})|{_LESS})\b", re.I)
_THRESHOLDS = (
    (r"(?:at least|no (?:less|fewer) than) (.+)|(\S+)(?: \w+)? or (?:more|above|higher|over)\b", operator.ge),
    (r"(?:at most|no more than) (.+)|(\S+)(?: \w+)? or (?:less|fewer|below|lower|under)\b", operator.le),
    (rf"\b(?:{_MORE})(?:(?: \w+){{0,2}} than)? (.+)", operator.gt),
    (rf"\b(?:{_LESS})(?:(?: \w+){{0,2}} than)? (.+)", operator.lt),
)
_ASKS_WHETHER = re.compile(rf"(?:{AUXILIARY})\b(?! you)|.*\b(?:whether|if)\b", re.I)
_OPPOSITES = {"on": "off", "off": "on", "open": "closed", "closed": "open"}
_CHECK = re.compile(r"^.*?\b(?:whether|if)\s+", re.I)
_FILLER = frozenset(terms("yet still already now currently today tomorrow yesterday left not no nothing anything"))


def _compared(question: str, steps: Sequence[Step], prompter: Prompter) -> str | None:
    """The answer, if the question compares numbers."""
    is_yes_or_no = _ASKS_WHETHER.match(question) and not re.search(r"\bor\b(?! (?:more|less|fewer))", question)
    if is_yes_or_no and (verdict := _by_numbers(question, steps, prompter)) is not None:
        return f"{'Yes' if verdict else 'No'}. {as_prose(steps, question)}"
    if is_yes_or_no or _threshold(question) or not (ranked := _ranked(question, steps, prompter)):
        return None
    (winner, best), *others = ranked
    rest = " and ".join(f"{number} for {label}" for label, number in others[:3])
    if re.search(r"\bhow (?:much|many)\b", question, re.I):
        return f"{round(abs(best - others[0][1]), 6)}: {best} for {winner}, against {rest}."
    return (
        f"It is a tie: {best} for {winner}, and {rest}."
        if best == others[0][1]
        else f"{winner}: {best}, against {rest}."
    )


def settled(question: str, steps: Sequence[Step], prompter: Prompter) -> str | None:
    """The answer, where flags or numbers give it."""
    return _flagged(question, steps) or _counted(question, steps[-1]) or _compared(question, steps, prompter)


def _flagged(question: str, steps: Sequence[Step]) -> str | None:
    if not _ASKS_WHETHER.match(question) or is_negated(question) or JOINS.search(question):
        return None
    value = value_of(steps[-1])
    if isinstance(value, list):
        about = _rows_about(question, value)
        value = about[0] if len(about) == 1 else None
    verdict = _by_flag(question, value) if isinstance(value, dict) else None
    if verdict is None:
        return None
    flags = [(key, flag) for key, flag in value.items() if _by_flag(question, {key: flag}) is not None]
    return f"{'Yes' if verdict else 'No'}, {as_words(dict(flags), set())}."


def _rows_about(question: str, value: list[Any]) -> list[dict[str, Any]]:
    return [row for row in rows(value) if subject_of(_label(row)) and subject_of(_label(row)) <= subject_of(question)]


def _counted(question: str, step: Step) -> str | None:
    """The answer, if the question asks how many of a list's records have a flag or a value that it names."""
    value, given = value_of(step), [*step.args.values()]
    records = [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []
    if not records or not re.search(r"\b(?:how many|count|number of)\b", question, re.I) or _DIRECTION.search(question):
        return None
    verdicts = [_by_flag(question, row) for row in records]
    if None in verdicts:
        texts = [{item for item in row.values() if isinstance(item, str) and item not in given} for row in records]
        named = {text for each in texts for text in each if subject_of(text) and mentions(question, text)}
        if len(named) != 1 or any(
            is_number(item) for row in records for k, item in row.items() if not is_identifier(k)
        ):
            return None  # with numbers in the records, "how many apples" may ask for one of those
        verdicts = [bool(named & each) for each in texts]
    return f"{verdicts.count(not is_negated(question))} of {len(records)}."


def holds(condition: str, steps: Sequence[Step], prompter: Prompter) -> bool | None:
    """None if that cannot be told. Where no number or flag settles it, the model and the words must agree."""
    steps = [step for step in steps if step.ok]
    claim = _CHECK.sub("", condition)
    if not steps or re.search(r"\b(?:and|or(?! (?:more|less|fewer|above|below))|but)\b", claim):
        return None
    is_denial = is_negated(re.sub(r"\bno (?:more|less|fewer)\b", "", claim))
    verdict = _by_numbers(claim, steps, prompter) if _DIRECTION.search(claim) or _threshold(claim) else None
    if verdict is None and not _DIRECTION.search(claim):
        claim = re.sub(r"n['’]t\b| not\b| no\b", "", claim)
        value = value_of(steps[-1])
        verdict = _by_flag(claim, value if isinstance(value, dict) else {steps[-1].tool: value})
        if verdict is None and (by_words := _by_words(claim, steps)) == _by_model(claim, steps, prompter):
            verdict = by_words
    return None if verdict is None else verdict != is_denial


def _by_numbers(claim: str, steps: Sequence[Step], prompter: Prompter) -> bool | None:
    if threshold := _threshold(claim):
        measures = _measures(steps[-1])
        field = _field(claim, list(measures), prompter)
        return None if field is None else bool(threshold[0](measures[field], threshold[1]))
    ranked = _ranked(claim, steps, prompter)
    if len(ranked) != 2 or " than " not in claim:
        return None
    return ranked[0][1] != ranked[1][1] and mentions(claim.partition(" than ")[0], ranked[0][0])


def _threshold(claim: str) -> tuple[Any, float] | None:
    for pattern, compare in _THRESHOLDS:
        found = re.search(pattern, claim, re.I)
        following = next(filter(None, found.groups())) if found else ""
        if numbers_in(following.partition(" ")[0]):
            return compare, numbers_in(following)[0]
    return None


def _ranked(question: str, steps: Sequence[Step], prompter: Prompter) -> list[tuple[str, float]]:
    """What is compared, the winner first: the same look-up of several things, or the records of one."""
    direction, value = _DIRECTION.search(question), value_of(steps[-1])
    first, last = ([step for step in steps if step.tool == steps[place].tool] for place in (0, -1))
    if len(first) == len(last) > 1:
        shared = set.intersection(*(set(map(str, step.args.values())) for step in first))
        labels = [" ".join(str(v) for v in step.args.values() if str(v) not in shared) for step in first]
        things = dict(zip(labels, map(_measures, last), strict=True))
    elif isinstance(value, dict) and sum(mentions(question, key) for key in _numbers(value)) > 1:
        things = {key: {"": number} for key, number in _numbers(value).items()}
    else:
        things = {_label(row): _numbers(row) for row in rows(value) if _label(row)}
    named = {label: numbers for label, numbers in things.items() if mentions(question, label)}
    things = named if len(named) > 1 else things
    if not direction or len(things) < 2:
        return []
    fields = [name for name in next(iter(things.values())) if all(name in other for other in things.values())]
    field = _field(question, fields, prompter)
    if field is None or name_terms(field) & {"year", "born"}:  # the older has the lower
        return []
    return sorted(
        ((label, n[field]) for label, n in things.items()), key=lambda pair: pair[1], reverse=bool(direction[1])
    )


def _measures(step: Step) -> dict[str, float]:
    value = value_of(step)
    if isinstance(value, dict):
        return _numbers(value)
    if isinstance(value, list):
        return {"": len(value)}
    found = numbers_in(re.sub(r"(?<=\d)(?=[°%a-zA-Z])", " ", str(value)))
    return {"": found[0]} if len(found) == 1 else {}


def _numbers(row: dict[str, Any]) -> dict[str, float]:
    sizes = {key: len(value) if isinstance(value, list) else value for key, value in row.items()}
    return {key: value for key, value in sizes.items() if is_number(value) and not is_identifier(key)}


def _label(row: dict[str, Any]) -> str:
    return next((value for key, value in row.items() if isinstance(value, str) and not is_identifier(key)), "")


def _field(question: str, names: Sequence[str], prompter: Prompter) -> str | None:
    names = [name for name in names if name_terms(name).intersection(terms(question))] or names
    return prompter.field(question, names) if len(names) > 1 else next(iter(names), None)


def _by_flag(claim: str, fields: dict[str, Any]) -> bool | None:
    """By the one true-or-false field that the claim names, or names the opposite of."""
    said = set(terms(claim))
    verdicts = []
    for key, flag in fields.items():
        quality = "".join(name_words(key)[-1:])
        opposites = {f"un{quality}", _OPPOSITES.get(quality, "")}
        if isinstance(flag, bool) and (is_opposite := bool(said & set(map(stem, opposites)))) != (
            stem(quality) in said
        ):
            verdicts.append(flag != is_opposite)
    return verdicts[0] if len(verdicts) == 1 else None


def _by_words(claim: str, steps: Sequence[Step]) -> bool:
    """Whether the results hold all that the claim says."""
    seen = {term for step in steps for term in terms(f"{step.tool} {step.args} {as_prose([step], '')}")}
    missing = set(content_terms(claim)) - _FILLER - seen
    is_there = all(
        any(len(other) > 3 and (other.startswith(term) or term.startswith(other)) for other in seen) for term in missing
    )
    return is_there and value_of(steps[-1]) not in ([], {}, "", 0)


def _by_model(claim: str, steps: Sequence[Step], prompter: Prompter) -> bool | None:
    question = f"{claim}?" if re.match(rf"{AUXILIARY}\b", claim, re.I) else f"Is it true that {claim}?"
    return {"yes": True, "no": False}.get("".join(words(prompter.answer(as_prose(steps, claim), question))[:1]))
