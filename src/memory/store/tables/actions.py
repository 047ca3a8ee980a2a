"""What tools were used for, and how their calls turned out."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, String, Table, Text, UniqueConstraint

from ....storage.schema import Moment, RowKey, metadata

tool_uses = Table(
    "tool_uses",
    metadata,
    Column("key", RowKey, primary_key=True),
    Column("namespace", String, nullable=False),
    Column("id", String, nullable=False),  # a hash of the tool and the query
    Column("tool", String, nullable=False),
    Column("ok", Boolean, nullable=False),
    Column("query", Text, nullable=False),
    Column("vector", LargeBinary),
    UniqueConstraint("namespace", "id"),
    Index("tool_uses_by_tool", "namespace", "tool", "key"),
    sqlite_autoincrement=True,
)

decisions = Table(
    "decisions",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("action", String, nullable=False),
    Column("reward", Double, nullable=False),
    Column("at", Moment, nullable=False),
)

# Each agent folds into rows of its own, so that an import adds another's figures exactly once.
action_statistics = Table(
    "action_statistics",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("agent", String, primary_key=True),
    Column("action", String, primary_key=True),
    Column("count", Integer, nullable=False),
    Column("weight", Double, nullable=False),
    Column("mean", Double, nullable=False),
    Column("squares", Double, nullable=False),
    Column("best", Double, nullable=False),
    Column("worst", Double, nullable=False),
)
