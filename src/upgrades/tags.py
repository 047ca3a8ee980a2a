"""Until format 3, a tag was found only as it had been written."""

from alembic.operations import Operations
from sqlalchemy import delete, insert, select

from ..memory.language.tags import tag_keys
from ..memory.tables.records import tags


def to_format_3(op: Operations) -> None:
    connection = op.get_bind()
    changed = [row for row in connection.execute(select(tags)) if tag_keys([row.tag]) != [row.tag]]
    for namespace, tag, key in changed:
        ours = {"namespace": namespace, "key": key}
        connection.execute(delete(tags).filter_by(**ours, tag=tag))
        held = set(connection.scalars(select(tags.c.tag).filter_by(**ours)))
        for new in set(tag_keys([tag])) - held:
            connection.execute(insert(tags), ours | {"tag": new})
