"""Format 1 kept a procedure as a list of steps. This writes one as source that does the same.

Old stores and exports depend on it, so it shares nothing with the tracer and does not follow its changes.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from ..procedures.source import python_text
from ..procedures.source.examples import Example, Mark
from ..procedures.source.program import read_source
from ..procedures.source.python_text import Names, constant, function_name

Data = Mapping[str, Any]

_AGREEMENTS = 3
_SHAPES = {
    "number": r"-?\d+(?:,\d{3})*(?:\.\d+)?",
    "date": r"\d{4}-\d\d-\d\d|\d\d? [A-Z][a-z]+ \d{4}|[A-Z][a-z]+ \d\d?, \d{4}",
    "email": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "code": r"\w+(?:[-./:]+\w+)*",
    "name": r"[A-Z][\w-]*(?: [A-Z][\w-]*)*",
}
_HELPERS = {
    "as_text": """def as_text(value):
    return str(int(value) if isinstance(value, float) and value == int(value) else value)
""",
    "as_number": """def as_number(text):
    return (float if "." in text else int)(text.replace(",", ""))
""",
    "only": """def only(items):
    if len(items) != 1:
        hand_over(f"{len(items)} items fit, where one was expected")
    return items[0]
""",
    "item_with": """def item_with(wanted, field, items):
    return only([each for each in items if as_text(each[field] if field else each).lower() == as_text(wanted).lower()])
""",
    "within": """def within(text, pattern):
    return only(list(set(re.findall(pattern, text))))
""",
    "settled": """def settled(first, *others):
    if first is None or any([as_text(other) != as_text(first) for other in others]):
        hand_over("a value is missing, or the places that it could come from differ")
    return first
""",
}


@dataclass(frozen=True)
class Converted:
    source: str
    doubt: str | None
    """Why it must be a draft, if it must."""


def convert(details: Data) -> Converted | None:
    """None if `details` are not a list of steps that fit together."""
    try:
        proven = [wording for wording in details["wordings"] if _was_replayed(details, wording)]
        wordings = proven or [wording for wording in details["wordings"] if not wording.get("refuted")]
        source = _Writer(details, details["wordings"]).source([] if details.get("obstacle") else wordings)
        doubt = details.get("obstacle") or details.get("doubt")
        return Converted(read_source(source).source, doubt or (None if proven else "no run has confirmed it"))
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):  # an export may have been edited
        return None


def convert_replay(replay: Data) -> tuple[str, dict[str, Any]]:
    """The source and the arguments of a paused run's `replaying` event."""
    writer = _Writer(replay["procedure"], [{"example": replay["values"]}])
    source = writer.source([replay["wording"] | {"example": replay["values"]}])
    program = read_source(source)
    values = zip(program.parameters.values(), replay["values"], strict=True)
    return source, program.to_json({each.name: min(each.readings(text, date.min), key=str) for each, text in values})


def _was_replayed(details: Data, wording: Data) -> bool:
    agreed = len(wording.get("agreeing", ())) >= _AGREEMENTS and all(step["read_only"] for step in details["steps"])
    return not wording.get("refuted") and bool(wording.get("confirmed") or agreed)


def _objects(data: Any) -> list[Data]:
    inside = data.values() if isinstance(data, Mapping) else data if isinstance(data, list) else ()
    within = [found for item in inside for found in _objects(item)]
    return [data, *within] if isinstance(data, Mapping) else within


class _Writer:
    def __init__(self, details: Data, wordings: Sequence[Data]) -> None:
        self._details, self._steps = details, details["steps"]
        self._names = Names([*_HELPERS, *(function_name(step["tool"]) for step in self._steps)])
        self._slots = [self._names.new(name) for name in details["slots"]]
        self._results = [self._names.new(f"{step['tool']}_result") for step in self._steps]
        uses = [each for each in _objects([self._steps, details["answer"]]) if each.get("source") == "goal"]
        self._kinds = []
        for slot in range(len(self._slots)):
            forms = {use.get("form", "same") for use in uses if use["slot"] == slot}
            number = "float" if any("." in wording["example"][slot] for wording in wordings) else "int"
            self._kinds.append("date" if "date" in forms else number if forms == {"number"} else "str")

    def source(self, wordings: Sequence[Data]) -> str:
        body = [f"hand_over({constant(obstacle)})"] if (obstacle := self._details.get("obstacle")) else []
        for step, result in zip(self._steps, self._results, strict=True):
            args = {name: self._origin(origin) for name, origin in step["args"].items()}
            body += python_text.call(f"{result} = ", step["tool"], args)
        parts = (wordings or self._details["wordings"])[0]["parts"]
        body.append(f"return {self._answer(parts)}")
        code, helpers = "\n".join(body), list[str]()
        for name, helper in reversed(_HELPERS.items()):  # each uses only those above it
            if f"{name}(" in "".join([code, *helpers]):
                helpers.insert(0, helper)
        title = " ".join("".join(part if isinstance(part, str) else f"<{self._slots[part]}>" for part in parts).split())
        about = f"Only for this request: {title}\n\nCalls {', then '.join(step['tool'] for step in self._steps)}."
        words = re.findall(r"[a-z]{3,}", " ".join(part for part in parts if isinstance(part, str)).lower())
        name = self._names.new("_".join(words[:5]) or "procedure")
        kinds = dict(zip(self._slots, self._kinds, strict=True))
        examples = [self._example(wording).line.strip() for wording in wordings if self._marks_all(wording)]
        procedure = python_text.function(name, kinds, about, examples, body)
        imports = ["import re\n"] if "within(" in code else []
        return "\n\n".join([*imports, *helpers, procedure])

    def _marks_all(self, wording: Data) -> bool:
        return set(range(len(self._slots))) <= set(wording["parts"])

    def _example(self, wording: Data) -> Example:
        words, marks = [""], []
        for part in wording["parts"]:
            if isinstance(part, str):
                words[-1] += part
            else:
                marks.append(Mark(wording["example"][part], self._slots[part]))
                words.append("")
        return Example(tuple(words), tuple(marks))

    def _answer(self, parts: Sequence[str | int]) -> str:
        if self._details["answer"]:
            return self._origin(self._details["answer"])
        goal = "".join(python_text.in_f_string(p) if isinstance(p, str) else f"{{{self._slots[p]}}}" for p in parts)
        results = "".join(f"\\n{name}: {{{name}}}" for name in self._results)
        return f'ask_model(f"Answer this briefly, from the results below and nothing else.\\n{goal}{results}")'

    def _origin(self, origin: Sequence[Data]) -> str:
        """Every place that a value could have come from."""
        sources = [self._source(source) for source in origin]
        is_certain = len(origin) == 1 and origin[0]["source"] != "result"
        return sources[0] if is_certain else f"settled({', '.join(sources)})"

    def _source(self, source: Data) -> str:
        if source["source"] == "constant":
            return constant(source["value"])
        if source["source"] == "goal":
            return self._slot(source["slot"], source.get("form", "same"))
        if source["source"] == "result":
            code = self._results[source["step"]]
            for way in source.get("path", ()):
                code = f"{code}[{constant(way)}]" if isinstance(way, str) else self._part_of(code, way)
            return code
        parts = [self._origin(part) for part in source["parts"]]
        if source["source"] == "text":
            return " + ".join(part if re.fullmatch(r'"[^"]*"', part) else f"as_text({part})" for part in parts)
        if source["source"] == "list":
            return f"[{', '.join(parts)}]"
        pairs = zip(source["names"], parts, strict=True)
        return "{" + ", ".join(f"{constant(name)}: {part}" for name, part in pairs) + "}"

    def _slot(self, slot: int, form: str) -> str:
        name, kind = self._slots[slot], self._kinds[slot]
        if kind != "str":
            return f"{name}.isoformat()" if kind == "date" else name
        return {"same": name, "number": f"as_number({name})", "lower": f"{name}.lower()", "upper": f"{name}.upper()"}[
            form
        ]

    def _part_of(self, code: str, way: Data) -> str:
        if "shape" in way:
            start = rf"\b{re.escape(way['after'])}" if way["after"] else "^"
            pattern = f"{start}({_SHAPES[way['shape']]})"
            return f"within({code}, {constant(pattern)})"
        field, by = way.get("field"), way["by"]
        if by in ("least", "greatest"):
            column = f"[each[{constant(field)}] for each in {code}]" if field else code
            return f"item_with({'min' if by == 'least' else 'max'}({column}), {constant(field)}, {code})"
        if by in ("equal", "key"):
            wanted = self._source(way["value"])
            return f"{code}[as_text({wanted})]" if by == "key" else f"item_with({wanted}, {constant(field)}, {code})"
        return f"only({code})" if by == "only" else f"{code}[{int(way.get('position', 0))}]"
