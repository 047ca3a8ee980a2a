"""A table's headings, spelt as a program reads them if they differ only in case or in the marks between words."""

import ast
from collections import defaultdict
from typing import Any

from ...formats.labelled_rows import column_key


class Headings:
    def __init__(self, source: str) -> None:
        """They are the texts in its `x["..."]` and `x.get("...")` that it spells in only one way."""
        found: dict[str, set[str]] = defaultdict(set)
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Subscript(slice=ast.Constant(str(key))) | ast.Call(
                    ast.Attribute(attr="get"), [ast.Constant(str(key)), *_]
                ):
                    found[column_key(key)].add(key)
        self._spellings = {plain: keys.pop() for plain, keys in found.items() if len(keys) == 1}

    def respelt(self, row: dict[str, Any]) -> dict[str, Any]:
        cells = {self._spellings.get(column_key(name), name): value for name, value in row.items()}
        return cells if len(cells) == len(row) else row
