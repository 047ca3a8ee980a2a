"""Lists as single SQL values. A list of parameters is compiled anew for each length, and each row read costs a call."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Dialect, String, TypeDecorator, bindparam, cast, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine


def among(column: ColumnElement[Any], parameter: str) -> ColumnElement[bool]:
    """`column IN` the list that is given for `parameter`, of any length."""
    return column.bool_op("IN")(_Items(bindparam(parameter, type_=_List(column.type))))


def joined(column: ColumnElement[int]) -> ColumnElement[str]:
    """A column of numbers as one value, for `split`."""
    return func.aggregate_strings(cast(column, String), ",")


def split(numbers: str | None) -> list[int]:
    return list(json.loads(f"[{numbers or ''}]"))


class _List(TypeDecorator[Iterable[Any]]):
    impl = String
    cache_ok = True

    def __init__(self, item_type: TypeEngine[Any]) -> None:
        super().__init__()
        self.item_type = item_type

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return dialect.type_descriptor(String() if dialect.name == "sqlite" else ARRAY(self.item_type))

    def process_bind_param(self, value: Iterable[Any] | None, dialect: Dialect) -> Any:
        items = list(value or ())
        return json.dumps(items) if dialect.name == "sqlite" else items


class _Items(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Items, "sqlite")
def _from_json(items: _Items, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT value FROM json_each({compiler.process(items.clauses, **options)}))"


@compiles(_Items, "postgresql")
def _from_array(items: _Items, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT unnest({compiler.process(items.clauses, **options)}))"
