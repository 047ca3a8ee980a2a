"""How the calls of tools turned out."""

from sqlalchemy import Column, Double, Integer, String, Table

from ...storage.schema import Moment, metadata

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
