"""Where a value stands in the results so far, as expressions that will find it in another run's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ....memory.language.words import in_words
from ....settings.validation import is_number
from ...routing.spans import spans_of_text
from ...source.python_text import Names, constant
from ...store.recording import RecordedCall
from . import english
from .goal_values import CODE, ISO_DATE, NAME, GoalValues
from .plan import Choice

Path = tuple[str | int, ...]
"""A result's variable, and the keys that lead into it."""

_MOST_SOURCES = 6
_LONGEST_SENTENCE = 400
_PLAIN_KEY = re.compile(r"[^\W\d][\w /-]{,40}")


def nodes(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every part of a value with the way to it, the whole first."""
    waiting = [(path, value)]
    for here, part in waiting:  # grows as it is walked
        yield here, part
        inside = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ()
        waiting += [((*here, key), item) for key, item in inside]


def is_field(key: str) -> bool:
    """Other keys are data: days, ids, currencies."""
    return bool(_PLAIN_KEY.fullmatch(key)) and not re.search(r"\d\d|^[A-Z]{3}$", key)


def field_of(path: Path) -> str:
    return next(key for key in reversed(path) if isinstance(key, str))


class Results:
    def __init__(self, goal: GoalValues, names: Names, *, reads_prose: bool) -> None:
        self._goal, self._names, self._reads_prose = goal, names, reads_prose
        self.whole: dict[str, Any] = {}
        self.places: dict[str | float, list[tuple[Path, Any]]] = defaultdict(list)
        """Of each text and number, other than what a call was given and only echoes."""
        self.fields: set[str] = set()
        self.parts: dict[str, Choice] = {}
        self.items: dict[tuple[str, int], str] = {}
        """The names of the items taken from lists, by list and position."""
        self.guessed: set[str] = set()
        """Those that no rule singles out."""

    def add(self, variable: str, call: RecordedCall) -> None:
        self.whole[variable] = call.result
        given = {part for _, part in nodes(call.args) if isinstance(part, str) or is_number(part)}
        for path, part in nodes(call.result, (variable,)):
            self.fields.add(field_of(path))
            could_echo = len(path) > 1 and (isinstance(part, str) or field_of(path) in call.args)
            if _is_leaf(part) and not (could_echo and part in given):
                self.places[part].append((path, part))

    def sources(self, value: Any, name: str = "", *, only_by_name: bool = False) -> Choice:
        if _is_leaf(value):
            places = [(path, "{}") for path, _ in self.places.get(value, ())] or self._converted(value)
        else:
            everything = (place for variable, result in self.whole.items() for place in nodes(result, (variable,)))
            places = [(path, "{}") for path, part in everything if type(part) is type(value) and part == value]
        named = [place for place in places if english.terms(field_of(place[0])) & english.terms(name) - {"id"}]
        places = named if only_by_name else named or places
        places = [place for place in places if all(isinstance(key, str) for key in place[0])] or places
        columns = {tuple(key for key in path if isinstance(key, str)) for path, _ in places}
        if len(columns) < len(places):  # several items of a list have it, so it singles none out
            places = [place for place in places if self._expression(place[0], may_take=False)]
        if len(places) > _MOST_SOURCES:
            return ()
        return tuple(form.format(found) for path, form in places if (found := self._expression(path)))

    def in_sentences(self, text: str, name: str) -> Choice:
        """Tools often answer in prose. Anyone may have written that, so it never says what is to be changed."""
        shape = next((shape for shape in (CODE, NAME) if re.fullmatch(f"a {shape}", f"a {text}")), "")
        for sentence, places in self.places.items() if shape and self._reads_prose else ():
            if isinstance(sentence, str) and len(sentence) <= _LONGEST_SENTENCE and text in sentence:
                lead = re.search(r"\b[a-zA-Z]{1,20}[ :=#]{1,3}$", sentence[: sentence.index(text)])
                value = r"\w+(?:[-.+@]\w+)*" if shape == CODE else r"[A-Z][\w-]+(?: [A-Z][\w-]+)*"
                pattern = rf"\b{lead[0]}({value})" if lead else f"^({value})"
                if re.findall(pattern, sentence) == [text] and (whole := self._expression(places[0][0])):
                    code = f'only(re.findall(r"{pattern}", {whole}))'
                    return (self._part(f"{name or 'value'}_found", (code,)),)
        return ()

    def mention(self, text: str) -> bool:
        return any(isinstance(leaf, str) and text in leaf for leaf in self.places)

    def _converted(self, value: str | float) -> list[tuple[Path, str]]:
        if not isinstance(value, str):
            return [(path, f"{type(value).__name__}({{}})") for path, _ in self.places.get(str(value), ())]
        places = self.places.get(float(value), ()) if re.fullmatch(r"-?\d{1,15}(\.\d+)?", value) else ()
        return [(path, "str({})") for path, number in places if str(number) == value]

    def _expression(self, path: Path, *, may_take: bool = True) -> str | None:
        expression = str(path[0])
        part = self.whole[expression]
        for depth, key in enumerate(path[1:], 1):
            if isinstance(key, int):
                if may_take and (expression, key) not in self.items:
                    self._take(expression, part, key, field_of(path[:depth]))
                if (item := self.items.get((expression, key))) is None:
                    return None
                expression = item
            elif named := self._goal.known(key) or (() if is_field(key) else self._goal.sources(key, "key")):
                expression += f"[{named[0]}]"
            elif _PLAIN_KEY.fullmatch(key) and not re.fullmatch(CODE, key.replace("_", " ")):
                expression += f"[{key!r}]"
            else:
                return None
            part = part[key]
        return expression

    def _take(self, expression: str, items: list[Any], index: int, name: str) -> None:
        """Name an item of a list, if some rule would find it in another run."""
        rules = (f"only({expression})",) if len(items) == 1 else self._by_value(expression, items, index)
        is_guess = False
        if not rules:
            if any(taken == expression for taken, _ in self.items):  # to take a second item is a loop
                return
            rules, is_guess = self._by_order(expression, items, index)
        self.items[expression, index] = self._part(re.sub("(?<=[^s])s$", "", name), rules)
        if is_guess:
            self.guessed.add(self.items[expression, index])

    def _by_value(self, expression: str, items: list[Any], index: int) -> Choice:
        """The one item that has a value from the goal, or an id from another result."""
        for field, value in _fields(items, index).items():
            if _is_leaf(value) and [str(item[field]).lower() for item in items].count(str(value).lower()) == 1:
                earlier = [path for path, _ in self.places.get(value, ()) if not _in_a_list(path)]
                wanted = self._goal.sources(value, field) if isinstance(value, str) else self._goal.known(str(value))
                if (
                    not wanted
                    and earlier
                    and re.fullmatch(CODE, str(value))
                    and "id" in in_words(field).lower().split()
                ):
                    wanted = tuple(filter(None, [self._expression(earlier[0])]))
                if wanted:
                    test = f"str(each[{field!r}]).lower() == str({wanted[0]}).lower()"
                    return (f"only([each for each in {expression} if {test}])",)
        return ()

    def _by_order(self, expression: str, items: list[Any], index: int) -> tuple[Choice, bool]:
        words = self._goal.fixed_words
        for word, position in english.POSITIONS.items():
            if spans_of_text(words, word) and position in (index, index - len(items)):
                return (f"{expression}[{position}]",), False
        rules: dict[str, str] = {}
        for field, value in _fields(items, index).items():
            column = [item[field] for item in items]
            if column.count(value) > 1:
                continue
            if isinstance(value, bool):
                rules[f"only([each for each in {expression} if {'' if value else 'not '}each[{field!r}]])"] = field
            elif english.RANKING.search(words) and _is_ordered(column):
                ends = (end for end in (min, max) if end(column) == value)
                rules |= {f"item_with({end.__name__}, {constant(field)}, {expression})": field for end in ends}
        named = [rule for rule, field in rules.items() if english.terms(field) & english.terms(words)]
        if rules and 0 < index < len(items) - 1:  # a tool may put its best first or last, but not in the middle
            return tuple(named or rules), False
        return (*(named or rules), f"{expression}[{-1 if index == len(items) - 1 else index}]"), not rules

    def _part(self, wish: str, choice: Choice) -> str:
        name = next((name for name, known in self.parts.items() if known == choice), None)
        name = name or self._names.new(wish, f"{wish}_item")
        self.parts[name] = choice
        return name


def _is_leaf(value: Any) -> bool:
    return is_number(value) or (isinstance(value, str) and bool(value.strip()))


def _in_a_list(path: Path) -> bool:
    return any(isinstance(key, int) for key in path)


def _fields(items: list[Any], index: int) -> dict[str, Any]:
    """An item's values in the fields that all the items have."""
    if not all(isinstance(item, dict) for item in items):
        return {}
    return {key: value for key, value in items[index].items() if is_field(key) and all(key in item for item in items)}


def _is_ordered(column: list[Any]) -> bool:
    return all(map(is_number, column)) or all(isinstance(each, str) and re.match(ISO_DATE, each) for each in column)
