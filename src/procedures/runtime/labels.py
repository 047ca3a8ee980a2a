"""Whether what a program returned or changed is what a label says. A label may be the text of a table's cell."""

import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import JsonValue

from ...errors import InputError
from ...formats.numbers import TRUTHS
from ...formats.text import json_or_text
from ...tools.tool import Tool
from ..store.recording import Arguments
from .plain_data import as_answer

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d+)?")  # 007 is a code
_WITH_COMMA = re.compile(r"[+-]?\d+,(\d{1,2}|\d{4,})")  # 1,250 could be either
_GROUPED = re.compile(r"[+-]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})")
_PROSE_WORDS = 6


def fits_label(label: JsonValue, value: JsonValue) -> bool:
    """An object checks only the fields that it names. Letter case, spacing and a number's spelling do not count."""
    if isinstance(label, str) and isinstance(value, dict | list) and label.strip():
        label = json_or_text(label)
    if isinstance(label, dict):
        return isinstance(value, dict) and all(fits_label(each, field_of(value, name)) for name, each in label.items())
    if isinstance(label, list):
        return isinstance(value, list) and len(label) == len(value) and all(map(fits_label, label, value))
    if isinstance(value, dict | list):
        return not value and not _text(label)
    if isinstance(value, bool) or isinstance(label, bool):
        return TRUTHS.get(_text(label)) is TRUTHS.get(_text(value))
    wanted, got = _number(label), _number(value)
    if wanted is None or got is None:
        return _text(label) == _text(value)
    if isinstance(wanted, int) and isinstance(got, int):
        return wanted == got
    return math.isclose(wanted, got, rel_tol=1e-12, abs_tol=1e-9)


def field_of(output: JsonValue, name: str) -> JsonValue:
    """The field that a column's heading names, or None."""
    if not isinstance(output, dict):
        return None
    if name in output:
        return output[name]
    return next((value for key, value in output.items() if _heading(key) == _heading(name)), None)


def fits_effect(label: Arguments, made: Arguments, tool: Tool | None = None) -> bool:
    """Lists may be in another order, so long as those of one length stay paired, item by item.

    A label may leave out prose, and any argument that the tool requires. Others that it omits must be the defaults.
    """
    if tool:
        required = tool.parameters.get("required", ())
        free = {name: value for name, value in made.items() if name in required or is_prose(value)}
        return _unordered(as_received(tool, free | label)) == _unordered(as_received(tool, made))
    return _unordered(label) == _unordered({name: made.get(name) for name in label})


def is_prose(value: JsonValue) -> bool:
    """Whether it is a text that has no one right wording."""
    return isinstance(value, str) and len(value.split()) >= _PROSE_WORDS


def as_received(tool: Tool | None, args: Arguments) -> dict[str, Any]:
    """As the tool gets them, so that "5" is 5 and a default is as good as nothing."""
    if tool is None:
        return {name: as_answer(_exact(value)) for name, value in args.items() if value not in ("", None)}
    with suppress(InputError):
        args = tool.check(args)
    fields = tool.parameters.get("properties", {})
    return {name: value for name, value in args.items() if value != fields.get(name, {}).get("default")}


def _unordered(args: Mapping[str, Any]) -> tuple[dict[str, Any], dict[tuple[str, ...], list[Any]]]:
    lists = {name: args[name] for name in sorted(args) if isinstance(args[name], list)}
    rows = {}
    for length in {len(items) for items in lists.values()}:
        names = tuple(name for name, items in lists.items() if len(items) == length)
        rows[names] = sorted(zip(*(_exact(lists[name]) for name in names), strict=True), key=repr)
    return {name: _exact(value) for name, value in args.items() if name not in lists}, rows


def _exact(value: Any) -> Any:
    """With one spelling for each number, and one order for an object's fields."""
    if isinstance(value, dict):
        return {name: _exact(value[name]) for name in sorted(value)}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    if isinstance(value, float):
        return str(int(value) if value.is_integer() else round(value, 9))
    return str(value) if type(value) is int else value


def _number(value: JsonValue) -> float | None:
    if isinstance(value, int | float):
        return value
    text = _text(value)
    if _WITH_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    elif _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    if len(text) > 100 or not _NUMBER.fullmatch(text):
        return None
    return float(text) if "." in text else int(text)


def _text(value: JsonValue) -> str:
    return "" if value is None else " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()


def _heading(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()
