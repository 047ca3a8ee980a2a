"""Batches of goals, and the processes that work on them."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, String, Table, Text

from ..storage.schema import metadata

batches = Table(
    "batches",
    metadata,
    Column("id", String, primary_key=True),
    Column("namespace", String, nullable=False),
    # The rest is about the current round: the latest time that the batch's command was run.
    Column("round", String, nullable=False),
    Column("options", JSON, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("next_request", Double, nullable=False),  # seconds since 1970
    Column("provider_failures", Integer, nullable=False),  # in a row
    Column("halt_status", String),
    Column("halt_reason", Text),
)

batch_goals = Table(
    "batch_goals",
    metadata,
    Column("batch", String, primary_key=True),
    Column("goal", String, primary_key=True),  # a hash of its id, text and expectation
    Column("namespace", String, nullable=False),
    Column("run", String, nullable=False),
    Column("expectation", String),
    Column("settled_in", String),  # the round in which it last ended or paused
    # The queue. A goal has a place until it is settled, and is free unless a living worker has taken it.
    Column("place", Integer),
    Column("worker", String),
    Index("batch_goals_by_run", "batch", "run"),
    Index("batch_goals_by_place", "batch", "place"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner", String, nullable=False),
    Column("lease_until", Double, nullable=False),
)
