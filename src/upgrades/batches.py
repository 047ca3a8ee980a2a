"""Formats 1 and 2 had a queue for batches alone, and knew a goal by its id, text and expectation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from alembic.operations import Operations
from sqlalchemy import inspect, text

from ..formats.text import digest
from ..jobs.tables import batches, run_keys
from ..storage.schema import AnyRow

_GOALS = text(
    "SELECT g.batch, g.namespace, g.goal AS digest, g.run, r.goal FROM batch_goals g "
    "LEFT JOIN runs r ON r.namespace = g.namespace AND r.id = g.run ORDER BY g.batch, r.key"
)


def to_format_3(op: Operations) -> None:
    connection = op.get_bind()
    goals = connection.execute(_GOALS).all()
    for table in ("batch_goals", "batches", "workers"):
        op.drop_table(table)
    batches.create(connection)
    for (id, namespace), group in groupby(goals, key=lambda goal: (goal.batch, goal.namespace)):
        rows = list(group)
        # A key that holds the expectation changes with it. It is kept only if a dropped log has taken a goal's text.
        has_texts = all(row.goal is not None for row in rows)
        columns = ["goal"] if has_texts else ["id", "goal", "expect"]
        digests = _by_text(rows) if has_texts else (row.digest for row in rows)
        keys = [{"digest": key, "run": row.run} for key, row in zip(digests, rows, strict=True)]
        connection.execute(batches.insert(), {"namespace": namespace, "id": id, "key_columns": columns})
        connection.execute(run_keys.insert().values(namespace=namespace, scope=f"batch {id}"), keys)
    if any(column["name"] == "queued_until" for column in inspect(connection).get_columns("runs")):
        op.drop_column("runs", "queued_until")


def _by_text(rows: Sequence[AnyRow]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for row in rows:
        seen[row.goal] += 1
        yield f"{digest(row.goal, length=32)}-{seen[row.goal]}"
