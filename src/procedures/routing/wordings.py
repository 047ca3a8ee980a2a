"""Adding a goal's wording to a procedure's examples, and taking it back."""

from collections.abc import Mapping
from datetime import datetime

from ...errors import InputError
from ..source.edits import with_examples
from ..source.examples import Example, Mark
from ..source.parameters import Value
from ..source.program import Program, read_source
from .folding import Folded, fold
from .matching import fitting, route
from .spans import Span, overlap, spans_of, spans_of_text

LONGEST_WORDING = 2000


def with_example(source: str, goal: str, args: Mapping[str, object], now: datetime) -> str | None:
    """`source` with `goal` among its examples. None if it needs none, or if `goal` would not route back to `args`."""
    program, goal = read_source(source), goal.strip()
    if len(goal) > LONGEST_WORDING or route(goal, [program], now):
        return None
    try:
        values = program.check_args(args)
        if (example := _example(program, goal, values, now)) is None:
            return None
        extended = read_source(with_examples(program, [*(each.line for each in program.examples), example.line]))
    except InputError:
        return None
    found = route(goal, [extended], now)
    if not found or any(
        found.args.get(name, each.default) != values.get(name, each.default)
        for name, each in program.parameters.items()
    ):
        return None
    # A wording that gave an older one a second reading would take that one's route away.
    older = (each.goal for each in program.examples if route(each.goal, [program], now))
    return extended.source if all(route(each, [extended], now) for each in older) else None


def without_example(source: str, goal: str, now: datetime) -> str:
    """`source` without the examples that `goal` reads as."""
    program = read_source(source)
    unwanted = fitting(goal, program, now) | {
        each for each in program.examples if Folded(each.goal, escapes=True).text == Folded(goal, escapes=True).text
    }
    kept = [each.line for each in program.examples if each not in unwanted]
    return with_examples(program, kept) if unwanted else source


def example_of(goal: str, marks: Mapping[Span, Mark]) -> Example:
    spans = sorted(marks)
    edges = [0, *(edge for span in spans for edge in span), len(goal)]
    words = tuple(goal[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return Example(words, tuple(marks[span] for span in spans))


def _example(program: Program, goal: str, values: Mapping[str, Value], now: datetime) -> Example | None:
    places = {name: _places(program, goal, name, value, now) for name, value in values.items()}
    marks: dict[Span, Mark] = {}
    # The longest first, since a name or a number may also stand inside a title.
    for name in sorted(places, key=lambda name: -max((end - start for start, end in places[name]), default=0)):
        if any(span in marks for span in places[name]):
            return None  # two parameters have one value, and nothing says which stands where
        free = {span: mark for span, mark in places[name].items() if not any(overlap(span, each) for each in marks)}
        if not free and values[name] != program.parameters[name].default:
            return None
        marks |= free
    example = example_of(goal, marks)
    return example if any(map(str.isalpha, "".join(example.words))) else None


def _places(program: Program, goal: str, name: str, value: Value, now: datetime) -> dict[Span, Mark]:
    """Where `goal` says `value`, in its own form or in words that an example has explained."""
    found = {
        span: Mark(goal[slice(*span)], name) for span in spans_of(goal, program.parameters[name], value, now.date())
    }
    explained = {
        fold(mark.text)
        for example in program.examples
        for mark in example.marks
        if (mark.parameter, mark.meaning) == (name, value) and not any(map(str.isdigit, mark.text))
    }
    for span in (span for text in explained for span in spans_of_text(goal, text)):
        if not any(overlap(span, other) for other in found):
            found[span] = Mark(goal[slice(*span)], name, value)
    return found
