"""What the queue knows beside its runs, the batches and triggers that feed it, and the notices to be sent."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, LargeBinary, String, Table, Text

from ..storage.schema import Moment, RowKey, metadata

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

# The tables that were sent to the web app. Each is a batch with the same id.
uploads = Table(
    "uploads",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("procedure", String, nullable=False),
    Column("at", Moment, nullable=False),
    Column("state", JSON, nullable=False),  # an `Upload`
    Column("content", LargeBinary, nullable=False),
    Column("results", LargeBinary, nullable=False),  # as CSV
)

schedules = Table(
    "schedules",
    metadata,
    Column("namespace", String, primary_key=True),  # empty for upkeep, which is the whole store's
    Column("name", String, primary_key=True),
    Column("timing", String, primary_key=True),
    Column("due_at", Moment, nullable=False),
)

trigger_states = Table(
    "trigger_states",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("paused", Text),
    Column("obstacle", Text),
    Column("failures", Integer, nullable=False, default=0),
    Column("requested_at", Moment),
)

notices = Table(
    "notices",
    metadata,
    Column("key", RowKey, primary_key=True),
    Column("namespace", String, nullable=False),
    Column("receiver", String, nullable=False),  # the digest of an address
    Column("created_at", Moment, nullable=False),
    Column("run", String),
    Column("event", Integer),
    Column("text", Text),  # if it is about no run
    Column("attempts", Integer, nullable=False, default=0),
    Column("next_try", Double, nullable=False, default=0),  # seconds since 1970, by the real clock
    sqlite_autoincrement=True,
)
