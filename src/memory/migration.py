"""Format 1 did not mark the messages whose facts had been superseded."""

from alembic.operations import Operations
from sqlalchemy import delete, update

from ..storage.schema import properties
from .provenance import unmarked_as_outdated
from .store.rows import terms_of
from .tables.records import records


def to_format_2(op: Operations) -> None:
    connection = op.get_bind()
    for namespace, message in unmarked_as_outdated(connection):
        marked = update(records).values(details=message.details, terms=terms_of(message))
        connection.execute(marked.filter_by(namespace=namespace, id=message.id))
        connection.execute(delete(properties).filter_by(namespace="", name="keywords"))  # so it is built anew
