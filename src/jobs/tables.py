"""What the queue knows beside its runs, and the batches that feed it."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, String, Table, Text

from ..storage.schema import metadata

lanes = Table(
    "lanes",
    metadata,
    Column("id", String, primary_key=True),
    Column("batch", String),
    Column("terms", JSON, nullable=False),  # a `Lane`
    # The rest is for the limits of a batch.
    Column("tokens", BigInteger, nullable=False, default=0),
    Column("next_request", Double, nullable=False, default=0),  # seconds since 1970
    Column("halt_status", String),
    Column("halt_reason", Text),
)

# Which run each row, file or message became. It outlives the run's log, so that nothing is handled twice.
run_keys = Table(
    "run_keys",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("scope", String, primary_key=True),  # a batch or a trigger
    Column("digest", String, primary_key=True),
    Column("run", String, nullable=False),
    Column("status", String),  # how the run ended, once its log is dropped
    Index("run_keys_by_run", "run"),
)

batches = Table(
    "batches",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("key_columns", JSON),  # those by which its rows are recognised
)
