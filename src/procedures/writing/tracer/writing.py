"""A plan as Python source for people to read."""

import re
from collections.abc import Iterator

from ....memory.language.words import STOP_WORDS
from ...source import python_text
from ...source.examples import Example
from ...source.python_text import Names, constant, function_name, in_f_string
from .plan import Choice, Code, Plan, Step, names_in, needed_names

HELPERS = {
    "only": """def only(items):
    if len(items) != 1:
        hand_over(f"{len(items)} items fit, where one was expected")
    return items[0]
""",
    "item_with": """def item_with(extreme, field, items):
    wanted = extreme([each[field] for each in items])
    return only([each for each in items if each[field] == wanted])
""",
}
_ABOVE = {
    "import re\n": r"\bre\.(split|findall)\(",
    HELPERS["only"]: r"\b(only|item_with)\(",
    HELPERS["item_with"]: r"\bitem_with\(",
}
"""What stands above the procedure, if its code has this in it."""
_WORDS_IN_A_NAME = 5
_LONGEST_FIXED_VALUE = 40


def source_of(plan: Plan) -> tuple[str, str | None]:
    """The source, and why it always hands over, if it does."""
    steps, obstacle = plan.steps, plan.obstacle
    if doubt := next((step.doubt for step in steps if step.doubt), None):
        stop = next(place for place, step in enumerate(steps) if step.doubt or not step.read_only)
        steps, obstacle = steps[:stop], obstacle or doubt
    answer = None if obstacle or plan.answer_is_doubtful else plan.answer
    body = list(_Body(plan, steps, answer).lines())
    if obstacle:
        body.append(f"hand_over({constant(obstacle)})")
    else:
        body += [f"return {_written(answer)}"] if answer else _question(plan.examples[0], steps)
    code = "\n".join(body)
    for unused in (step.variable for step in steps if len(re.findall(rf"\b{step.variable}\b", code)) == 1):
        body = [line.removeprefix(f"{unused} = ") for line in body]
    above = [text for text, use in _ABOVE.items() if re.search(use, code)]
    examples = (example.line for example in plan.examples)
    procedure = python_text.function(_name(plan), plan.kinds, _about(plan, steps, obstacle), examples, body)
    return "\n\n".join([*above, procedure]), obstacle


class _Body:
    """Each guard stands as early as it can: after the line that gives the last name in it."""

    def __init__(self, plan: Plan, steps: list[Step], answer: Code | None) -> None:
        codes = [answer or (), *(code for step in steps for code in step.args.values())]
        needed = needed_names(codes, steps, plan.parts)
        self._steps = steps
        self._parts = {name: choice for name, choice in plan.parts.items() if name in needed}
        self._to_come = {*plan.parts, *(step.variable for step in plan.steps)}
        self._guards = dict(plan.guards.differences)
        self._guards |= {_not_as_seen(each, seen): f"{each} has a new value" for each, seen in plan.guards.seen.items()}
        choices = [*self._parts.values(), *(piece for code in codes for piece in code if isinstance(piece, tuple))]
        for first, *others in choices:
            self._guards |= {f"{first} != {other}": f"either {first} or {other} could be meant" for other in others}

    def lines(self) -> Iterator[str]:
        yield from self._ready()
        for step in self._steps:
            args = {name: _written(code) for name, code in step.args.items()}
            yield from python_text.call(f"{step.variable} = ", step.tool, args)
            self._to_come.discard(step.variable)
            yield from self._ready()

    def _ready(self) -> Iterator[str]:
        for test in [test for test in self._guards if self._is_ready((test,))]:
            yield from (f"if {_double_quoted(test)}:", f"    hand_over({constant(self._guards.pop(test))})")
        if name := next((name for name, choice in self._parts.items() if self._is_ready(choice)), None):
            yield f"{name} = {_double_quoted(self._parts.pop(name)[0])}"
            self._to_come.discard(name)
            yield from self._ready()

    def _is_ready(self, choice: Choice) -> bool:
        return not names_in((choice,)) & self._to_come


def _not_as_seen(expression: str, seen: tuple[object, ...]) -> str:
    if len(seen) > 1:
        return f"{expression} not in {constant(list(seen))}"
    return f"{expression} {'is not' if isinstance(seen[0], bool | None) else '!='} {constant(seen[0])}"


def _written(code: Code) -> str:
    written = ""
    for piece in code:
        if isinstance(piece, str):
            written += piece
        elif written.endswith("{"):  # in an f-string
            written += re.sub(r"^str\(([^()]*|date\.today\(\).*)\)$", r"\1", piece[0])
        else:
            written += _double_quoted(piece[0])
    return written


def _double_quoted(expression: str) -> str:
    """Keys have single quotes so that they can stand in an f-string."""
    return re.sub(r'"(?:[^"\\]|\\.)*"|\[\'([^\']*)\'\]', lambda key: f'["{key[1]}"]' if key[1] else key[0], expression)


def _question(example: Example, steps: list[Step]) -> list[str]:
    lines = ["Answer this briefly, from the results below and nothing else.", _shown(example, "{", "}")]
    for step in steps:
        plain = {name: code[0][0] for name, code in step.args.items() if len(code) == 1 and isinstance(code[0], tuple)}
        given = ", ".join(f"{in_f_string(name)}={{{expression}}}" for name, expression in plain.items())
        lines.append(f"{in_f_string(step.tool)}({given}) gave: {{{step.variable}}}")
    return ["return ask_model(", *(f'    {"f" if "{" in line else ""}"{line}\\n"' for line in lines), ")"]


def _shown(example: Example, opening: str, closing: str) -> str:
    """The wording with its parameters' names. With braces around them it is the inside of an f-string."""
    words = [in_f_string(each) if opening == "{" else re.sub(r"\s+", " ", each) for each in example.words]
    names = [f"{opening}{mark.parameter}{closing}" for mark in example.marks]
    return "".join(piece for pair in zip(words, [*names, ""], strict=True) for piece in pair)


def _name(plan: Plan) -> str:
    words = re.findall(r"[a-z]{2,}", " ".join(plan.examples[0].words).lower())
    telling = [word for word in dict.fromkeys(words) if word not in STOP_WORDS and word != "please"]
    wish = "_".join(telling[:_WORDS_IN_A_NAME]) or "procedure"
    return Names([*HELPERS, *(function_name(step.tool) for step in plan.steps)]).new(wish, f"do_{wish}")


def _about(plan: Plan, steps: list[Step], obstacle: str | None) -> str:
    """A model chooses by this, so it says what cannot be varied."""
    calls = []
    for step in steps:
        codes = {name: code[0] for name, code in step.args.items() if len(code) == 1}
        fixed = [
            f"{name}={code}"
            for name, code in codes.items()
            if isinstance(code, str) and len(code) <= _LONGEST_FIXED_VALUE
        ]
        calls.append(f"{step.tool} (always with {', '.join(fixed)})" if fixed else step.tool)
    does = [f"Calls {', then '.join(calls)}."] if calls else []
    if obstacle:
        does.append("Leaves the rest to the model.")
    return f"Only for this request: {_shown(plan.examples[0], '<', '>')}\n\n{' '.join(does)}"
