"""What all tables share, and the store's facts about itself."""

from datetime import UTC, datetime, timedelta
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, TypeAlias

from sqlalchemy import BigInteger, Column, Dialect, Integer, MetaData, Row, String, Table, TypeDecorator

FORMAT = 3
INDEXED = "indexed"  # a namespace's property: which vector index holds its vectors, and of which kinds

AnyRow: TypeAlias = Row[*tuple[Any, ...]]

metadata = MetaData()
_OWNERS = ("models", "memory", "tools", "runs", "procedures", "jobs")  # the packages that may have tables

# SQLite numbers rows by itself only for a column that is declared exactly INTEGER.
RowKey = BigInteger().with_variant(Integer, "sqlite")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


class Moment(TypeDecorator[datetime]):
    """A time as microseconds since 1970, which is exact and compares alike in every database."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - _EPOCH) // _TICK

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _TICK


# Named values, such as the format version. Those of the whole store have the empty namespace.
properties = Table(
    "properties",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)


def owners_modules(name: str) -> list[ModuleType]:
    """The module `tables` or `lifecycle` of each package that has one, lowest layer first."""
    packages = [package for owner in _OWNERS if find_spec(package := f"pengenuity.{owner}")]
    return [import_module(module) for package in packages if find_spec(module := f"{package}.{name}")]


def upgrades() -> ModuleType:
    """Found by name, since it stands above the packages whose data it converts. Only old data pays for loading it."""
    return import_module("pengenuity.upgrades.formats")


def whole_schema() -> MetaData:
    owners_modules("tables")
    return metadata
