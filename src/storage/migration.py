"""Bringing an older store to today's format. Only a store that needs it imports this module, and so Alembic."""

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import Connection

from .schema import FORMAT, owners_modules, whole_schema


def migrate(connection: Connection, found: int) -> None:
    """All in the caller's transaction, so that a crash leaves the old format whole.

    Whatever the packages' tables have gained is added first. Then each package's `migration.to_format_N(op)`
    converts its rows, and renames or drops what it must.
    """
    op = Operations(MigrationContext.configure(connection, opts={"compare_type": False, "include_name": _is_declared}))
    _add_what_is_missing(op)
    for format in range(found + 1, FORMAT + 1):
        for module in owners_modules("migration"):
            if step := getattr(module, f"to_format_{format}", None):
                step(op)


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
