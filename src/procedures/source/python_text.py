"""Writing pieces of Python: names, constants and docstrings."""

import json
import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from .program import PROVIDED

_LONGEST_NAME = 48
_HARMLESS_TO_HIDE = {"id", "type", "format", "filter", "input", "range", "object", "hash", "dir", "license", "credits"}
_WIDTH = 120


class Names:
    """Gives out names that hide nothing which a program needs."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*taken, *(PROVIDED - _HARMLESS_TO_HIDE), *keyword.kwlist, "more_to_do", "each", "re"}

    def new(self, *wishes: str) -> str:
        """The first of `wishes` that is free, or else the last one with a number."""
        names = [identifier(wish) for wish in wishes]
        numbered = (f"{names[-1]}_{number}" for number in range(2, len(self._taken) + 3))
        name = next(name for options in (names, numbered) for name in options if name not in self._taken)
        self._taken.add(name)
        return name


def identifier(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[a-zA-Z0-9]+", plain))[:_LONGEST_NAME].strip("_")
    return name if name[:1].isalpha() else f"value_{name}".strip("_")


def function_name(tool: str) -> str:
    """What a program calls a tool by."""
    name = re.sub(r"\W", "_", tool)
    return f"tool_{name}" if name[:1].isdigit() or keyword.iskeyword(name) else name


def constant(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(constant, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{constant(key)}: {constant(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def in_f_string(text: str) -> str:
    return constant(text)[1:-1].replace("{", "{{").replace("}", "}}")


def call(start: str, tool: str, args: Mapping[str, str]) -> list[str]:
    """The lines of a call in a function's body. `start` stands before it, and each argument is an expression."""
    given = [
        f"{name}={code}" if name.isidentifier() and not keyword.iskeyword(name) else f"**{{{constant(name)}: {code}}}"
        for name, code in args.items()
    ]
    line = f"{start}{function_name(tool)}({', '.join(given)})"
    if len(line) <= _WIDTH - 4:
        return [line]
    return [f"{start}{function_name(tool)}(", *(f"    {each}," for each in given), ")"]


def docstring(text: str) -> str:
    if '"""' in text or text.endswith(('"', "\\")):
        return '"""' + text.replace("\\", "\\\\").replace('"', '\\"') + '"""'
    return f'r"""{text}"""' if "\\" in text else f'"""{text}"""'


def function(name: str, kinds: Mapping[str, str], about: str, examples: Iterable[str], body: Iterable[str]) -> str:
    listed = "".join(f"\n        {line}" for line in dict.fromkeys(examples))
    text = about.replace("\n\n", "\n\n    ") + (listed and f"\n\n    Examples:{listed}")
    header = f"def {name}({', '.join(f'{parameter}: {kind}' for parameter, kind in kinds.items())}):"
    return "\n    ".join([header, docstring(f"{text}\n    "), *body]) + "\n"
