"""Bringing an older store or export to today's format, one format at a time."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import Connection

from ..storage.schema import FORMAT, whole_schema


def upgrade_store(connection: Connection, found: int) -> None:
    """All in the caller's transaction, so that a crash leaves the old format whole."""
    op = Operations(MigrationContext.configure(connection, opts={"compare_type": False, "include_name": _is_declared}))
    _add_what_is_missing(op)
    for step in _steps("to_format", found):
        step(op)


def upgrade_export(lines: list[dict[str, Any]], found: int) -> None:
    for step in _steps("export_to_format", found):
        step(lines)


def _steps(prefix: str, found: int) -> Iterator[Callable[[Any], None]]:
    modules = [import_module(f"{__package__}.{each.name}") for each in iter_modules([str(Path(__file__).parent)])]
    for format in range(found + 1, FORMAT + 1):
        for module in modules:
            if step := getattr(module, f"{prefix}_{format}", None):
                yield step


def _add_what_is_missing(op: Operations) -> None:
    schema = whole_schema()
    schema.create_all(op.get_bind())
    for difference in compare_metadata(op.get_context(), schema):
        match difference:
            case ("add_column", _, table, column):
                op.add_column(table, column)
            case ("add_index", index):
                index.create(op.get_bind())


def _is_declared(name: str | None, kind: str, _: object) -> bool:
    """The indexes make tables of their own, with types that SQLAlchemy does not know."""
    return kind != "table" or name in whole_schema().tables
