"""A traced run before it is written as source, and what two of them have in common."""

import ast
from dataclasses import dataclass, field, replace
from typing import Any

from ...source.examples import Example
from ...source.parameters import Kind, Value

Choice = tuple[str, ...]
"""Every expression that gave a value. Nothing shows which was meant, so the program goes on only while they agree."""
Code = tuple[str | Choice, ...]
"""An expression, in pieces."""


@dataclass(frozen=True)
class Step:
    tool: str
    read_only: bool
    variable: str
    args: dict[str, Code]
    doubt: str | None = None
    """Why it needs a second run, with other values, that went the same way."""


@dataclass
class Guards:
    seen: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """The values that each expression has had."""
    differences: dict[str, str] = field(default_factory=dict)
    """Conditions that did not hold, each with its reason for handing over."""


@dataclass(frozen=True)
class Plan:
    kinds: dict[str, Kind]
    examples: list[Example]
    args: list[dict[str, Value]]
    steps: list[Step]
    parts: dict[str, Choice]
    """Names for parts of results, such as one item of a list."""
    guards: Guards
    answer: Code | None
    """None where a model words it."""
    answer_is_doubtful: bool = False
    obstacle: str | None = None
    """Why the model takes over after the steps."""


def names_in(*codes: Code) -> set[str]:
    expressions = (each for code in codes for piece in code if isinstance(piece, tuple) for each in piece)
    return {node.id for each in expressions for node in ast.walk(ast.parse(each)) if isinstance(node, ast.Name)}


def needed_names(codes: list[Code], steps: list[Step], parts: dict[str, Choice]) -> set[str]:
    """The parameters, results and parts that `codes` rest on."""
    made_of = {step.variable: names_in(*step.args.values()) for step in steps}
    made_of |= {name: names_in((choice,)) for name, choice in parts.items()}
    needed = names_in(*codes)
    while more := {inner for name in needed for inner in made_of.get(name, ())} - needed:
        needed |= more
    return needed


class AnotherWayError(Exception):
    """Two runs are not of one procedure."""


def merged(first: Plan, second: Plan) -> Plan:
    """The plan with the sources that both runs allow, and the guards that both pass."""
    if _outline(first) != _outline(second):
        raise AnotherWayError
    # A second run vouches for a constant only if all that the constant could have rested on was different.
    is_proof = bool(first.kinds) and any(all(a[name] != b[name] for name in a) for a in first.args for b in second.args)
    steps = [
        replace(
            mine,
            args={name: _common(code, theirs.args[name]) for name, code in mine.args.items()},
            doubt=None if is_proof else mine.doubt and theirs.doubt,
        )
        for mine, theirs in zip(first.steps, second.steps, strict=True)
    ]
    parts = {name: _shared(choice, second.parts.get(name, ())) for name, choice in first.parts.items()}
    answer = _common(first.answer, second.answer) if first.answer and second.answer else None
    codes = [answer or (), *(code for step in steps for code in step.args.values())]
    if any(not parts[name] for name in needed_names(codes, steps, parts) & parts.keys()):
        raise AnotherWayError
    return replace(
        first,
        examples=[*first.examples, *second.examples],
        args=[*first.args, *second.args],
        steps=steps,
        parts={name: choice for name, choice in parts.items() if choice},
        guards=_common_guards(first.guards, second.guards),
        answer=answer,
        answer_is_doubtful=first.answer_is_doubtful and not is_proof,
    )


def _outline(plan: Plan) -> object:
    calls = [(step.tool, step.variable, sorted(step.args)) for step in plan.steps]
    return plan.kinds, calls, plan.obstacle, plan.answer is None


def _shared(first: Choice, second: Choice) -> Choice:
    return tuple(each for each in first if each in second)


def _common(first: Code, second: Code) -> Code:
    if len(first) != len(second):
        raise AnotherWayError
    pieces = tuple(
        _shared(a, b) if isinstance(a, tuple) and isinstance(b, tuple) else a if a == b else ()
        for a, b in zip(first, second, strict=True)
    )
    if () in pieces:
        raise AnotherWayError
    return pieces


def _common_guards(first: Guards, second: Guards) -> Guards:
    guards = Guards(differences={test: why for test, why in first.differences.items() if test in second.differences})
    for expression, mine in first.seen.items():
        if theirs := second.seen.get(expression):
            guards.seen[expression] = (*mine, *(value for value in theirs if value not in mine))
    return guards
