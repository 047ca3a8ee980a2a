"""Claims and comparisons. Asked outright, the model says yes to most. So it picks a formula, which code works out."""

import operator
from collections.abc import Sequence
from typing import Any

from ...memory.language.words import content_terms, fold, mentions, words
from ...settings.validation import is_number
from .grounding import is_identifier, numbers_in, phrases
from .offer import name_terms
from .prompter import Prompter
from .results import Finding, Record, as_prose

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}


def settled(question: str, findings: Sequence[Finding], prompter: Prompter) -> str | None:
    """The answer, if the question asks whether something holds, or which of several things has most or least."""
    variables = _variables(findings, question)
    plain = [*(f"len({name})" for name, value in variables.items() if isinstance(value, list)), *variables]
    if not (answers := _rankings(_things(findings, question), question)):
        facts = as_prose(findings, question)
        claims = _claims(findings, question)
        answers = {formula: f"{'Yes' if holds else 'No'}. {facts}" for formula, holds in claims.items()}
    elif not findings[-1].rows:  # it would take the bare number, and a ranking states the numbers too
        plain = [name for name in plain if name in words(question) and not is_number(variables[name])]
    return answers.get(prompter.formula(question, list(variables), [*plain, *answers])) if answers else None


def holds(condition: str, command: str, findings: Sequence[Finding], prompter: Prompter) -> bool | None:
    """None if that cannot be told."""
    if len({finding.source for finding in findings}) < len(findings):  # it is about several things
        return None
    claims = _claims(findings, condition, command)
    return claims[prompter.formula(condition, list(_variables(findings, condition)), list(claims))] if claims else None


def _variables(findings: Sequence[Finding], text: str) -> Record:
    fields = (field for finding in findings for field in finding.record(text).items())
    return {name: value for name, value in fields if not is_identifier(name)}


def _claims(findings: Sequence[Finding], text: str, command: str = "") -> dict[str, bool]:
    """Each formula that `text` could be, and whether it holds. The model picks one even if none fits.

    So where a `command` rests on it, a flag must be named.
    """
    variables = _variables(findings, text)
    claims: dict[str, bool] = {}
    about = " ".join(finding.about for finding in findings)
    flags = {name: value for name, value in variables.items() if isinstance(value, bool)}
    for name, flag in (_named(flags, text) or ({} if command else flags)).items():
        claims |= {f"{name} == {value}": flag == value for value in (True, False)}
    measures = _measures(variables)
    for limit in (number for number in numbers_in(text) if number not in numbers_in(about)):
        for name, measure in (_named(measures, text) or _named(measures, command) or measures).items():
            claims |= {f"{name} {sign} {limit}": compare(measure, limit) for sign, compare in _COMPARISONS.items()}
    for name, value in variables.items():
        if isinstance(value, list):
            for phrase in phrases(text, name_terms(name).union(content_terms(about))):
                is_in = mentions(str(value), phrase)
                claims |= {f"'{phrase}' in {name}": is_in, f"'{phrase}' not in {name}": not is_in}
        elif isinstance(value, str) and command and mentions(text, value) and not mentions(about, value):
            claims |= {f"{name} == '{value}'": True, f"{name} != '{value}'": False}
    return claims


def _things(findings: Sequence[Finding], question: str) -> dict[str, Record]:
    """What may be compared: the same look-up of several things, or the rows of one."""
    alike = [finding for finding in findings if finding.source == findings[-1].source]
    if len(alike) > 1:
        firsts = [finding for finding in findings if finding.source == findings[0].source]
        named = firsts if len(firsts) == len(alike) else alike
        return {first.about: finding.record("") for first, finding in zip(named, alike, strict=True)}
    rows = {_label(row): row for row in findings[-1].rows}
    named_rows = {label: row for label, row in rows.items() if mentions(question, label)}
    return named_rows or rows


def _rankings(things: dict[str, Record], question: str) -> dict[str, str]:
    """The formulas for the highest and the lowest of each number, with their answers."""
    measures = {label: _measures(record) for label, record in things.items()}
    first = next(iter(measures.values())) if len(measures) > 1 else {}
    shared = {name: value for name, value in first.items() if all(name in other for other in measures.values())}
    rankings = {}
    for name in _named(shared, question) or shared:
        rising = sorted((each[name], label) for label, each in measures.items())
        for function, ((best, winner), *others) in (("min", rising), ("max", rising[::-1])):
            rest = " and ".join(f"{number} for {label}" for number, label in others[:3])
            tie = "It is a tie. " if best == others[0][0] else ""
            rankings[f"{function}({name})"] = f"{tie}{winner}: {best}, against {rest}."
    return rankings


def _measures(record: Record) -> dict[str, float]:
    lengths = {f"len({name})": len(value) for name, value in record.items() if isinstance(value, list)}
    return {name: value for name, value in record.items() if is_number(value) and not is_identifier(name)} | lengths


def _named(fields: dict[str, Any], text: str) -> dict[str, Any]:
    """Those that `text` speaks of, also inside a longer word, such as "unpaid"."""
    said = " ".join([fold(text), *content_terms(text)])
    return {name: value for name, value in fields.items() if any(t in said for t in (fold(name), *name_terms(name)))}


def _label(row: Record) -> str:
    return next((value for name, value in row.items() if isinstance(value, str) and not is_identifier(name)), "")
