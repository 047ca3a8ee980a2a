"""From one successful run to a procedure, with no model: the answer is traced back through the calls to the goal."""

import re
from collections.abc import Iterator, Sequence

from ...memory.language.names import is_supported, numbers
from ...memory.language.words import content_terms, is_negated
from ...memory.records import new_id
from .experience import Call, Experience
from .origins import Tracer
from .procedure import Procedure, Step
from .sources import Origin, Pick, Result, walk
from .values import as_text, key_of, leaves, nodes, occurs, same
from .wording import Wording, branches

_HEDGES = re.compile(r"\b(or|either|maybe|perhaps|possibly|one of|could be|might be)\b", re.I)
_ASKS_SEVERAL = re.compile(r"\b(and|all|both|list|details?|summar\w+|describe|compare|report|about|overview)\b", re.I)
_ASKS_YES_OR_NO = re.compile(r"\W*(is|are|was|were|does|do|did|has|have|will|should|can(?! you))\b|.*\bwhether\b", re.I)
_WAITS = re.compile(r"\b(when|while|once|should)\b", re.I)  # before a change, these set a condition
_EXTRA_WORDS = 3
_MOST_FIELDS = 40
_LONGEST_VALUE = 200


def trace(experience: Experience) -> Procedure | None:
    """The procedure that this run followed, or None if it teaches nothing."""
    calls = _successful(experience.calls)
    answer = (experience.answer or "").strip()
    if not calls or not answer:
        return None
    needed = _needed(experience, calls, answer)
    if needed is None:
        return None
    return _procedure(experience.goal, [calls[step] for step in sorted(needed)], answer)


def _successful(calls: Sequence[Call]) -> list[Call]:
    kept: list[Call] = []
    for call in calls:
        if call.ok and not (call.read_only and call in kept):
            kept.append(call)
    return kept


def _needed(experience: Experience, calls: list[Call], answer: str) -> set[int] | None:
    """The calls that the answer rests on, those with side effects, and all that fed them."""
    goal, tracer = experience.goal, Tracer(experience.goal, calls)
    args = [
        [tracer.argument(step, name, value) for name, value in call.args.items()] for step, call in enumerate(calls)
    ]
    needed = {step for step, call in enumerate(calls) if not call.read_only}
    told = _told(goal, calls, answer)
    if origin := _answer_origin(tracer, answer):
        needed |= _steps_of([origin])
    else:
        grounded = is_supported(answer, " ".join([goal, *(as_text(call.result) for call in calls)]))
        quoted = any(answer.rstrip(".").casefold() in as_text(call.result).casefold() for call in calls)
        vouched = experience.verdict in ("taught", "good") or needed or _ASKS_SEVERAL.search(goal)
        if (told and _HEDGES.search(answer)) or (len(told) > 1 and not vouched):
            return None  # it lists candidates, and nothing says which was right
        if not experience.confirmed and not (grounded and (told or quoted)):
            return None
        rests_on = {step for step, call in enumerate(calls) if any(leaf in told for _, leaf in leaves(call.result))}
        is_plain = rests_on and grounded and not _ASKS_YES_OR_NO.match(goal)
        needed |= rests_on if is_plain or needed else set(range(len(calls)))
    for step in reversed(range(len(calls))):
        if step in needed:
            needed |= _steps_of(args[step])
    return needed


def _steps_of(origins: Sequence[Origin]) -> set[int]:
    return {source.step for origin in origins for source in walk(origin) if isinstance(source, Result)}


def _told(goal: str, calls: Sequence[Call], answer: str) -> list[str | int | float]:
    """The values of results that the answer gives, other than those that only led to them."""
    passed_on = {as_text(value) for call in calls for _, value in leaves(call.args)}
    values = {as_text(leaf): leaf for call in calls for _, leaf in leaves(call.result)}
    found = {
        text: value
        for text, value in values.items()
        if len(text) <= _LONGEST_VALUE and text not in passed_on and occurs(value, answer) and not occurs(value, goal)
    }
    return [
        value for text, value in found.items() if not any(text != other and occurs(value, other) for other in found)
    ]


def _answer_origin(tracer: Tracer, answer: str) -> Origin | None:
    """Where the answer is one value that a tool returned, the source of that value."""
    goal, calls = tracer.goal, tracer.calls
    for text in (answer, answer.rstrip(".").strip("\"'*`")):
        whole = [(step, part) for step, call in enumerate(calls) for _, part in nodes(call.result) if same(part, text)]
        if whole and (origin := tracer.in_results(whole[0][1], len(calls), goal)):
            return origin
    if _ASKS_YES_OR_NO.match(goal):
        return None
    told = _told(goal, calls, answer)
    if len(told) != 1:
        return (not told and tracer.inside_texts(answer.rstrip("."), len(calls))) or None
    match = occurs(told[0], answer)
    rest = answer.replace(match[0], " ") if match else answer
    context = " ".join([goal, *(f"{call.tool} {as_text(call.args)}" for call in calls)])
    says_more = len(set(content_terms(rest)) - set(content_terms(context))) > _EXTRA_WORDS or numbers(rest) - numbers(
        context
    )
    if says_more or _HEDGES.search(rest) or is_negated(rest):
        return None
    return tracer.in_results(told[0], len(calls), goal) or None


def _procedure(goal: str, calls: list[Call], answer: str) -> Procedure:
    tracer = Tracer(goal, calls)
    steps = [
        Step(
            tool=call.tool,
            signature=call.signature,
            args={name: tracer.argument(step, name, value) for name, value in sorted(call.args.items())},
            read_only=call.read_only,
            fields=list(dict.fromkeys(filter(None, (key_of(path) for path, _ in nodes(call.result)))))[:_MOST_FIELDS],
        )
        for step, call in enumerate(calls)
    ]
    origin = _answer_origin(tracer, answer)
    wording = Wording.of(goal, tracer.values)
    obstacle = tracer.obstacle
    waits = _WAITS.search(wording.text) and not all(step.read_only for step in steps)
    if branches(wording.text) or waits or _loops(steps):
        obstacle = "its goal has a condition or a loop"
    return Procedure(
        id=f"procedure-{new_id()[:8]}",
        slots=tracer.names,
        steps=steps,
        answer=origin,
        wordings=[wording],
        obstacle=obstacle,
        doubt=tracer.doubt,
    )


def _loops(steps: Sequence[Step]) -> bool:
    """Whether one tool was called for several items of one list, which may be longer next time."""
    calls_over_lists = [
        (step.tool, name, source.step)
        for step in steps
        for name, origin in step.args.items()
        for source in _list_items(origin)
    ]
    return len(set(calls_over_lists)) < len(calls_over_lists)


def _list_items(origin: Origin) -> Iterator[Result]:
    for source in walk(origin):
        picks = [way.by for way in source.path if isinstance(way, Pick)] if isinstance(source, Result) else []
        if isinstance(source, Result) and "position" in picks:
            yield source
