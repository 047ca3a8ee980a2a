"""The run journal."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, String, Table, Text, UniqueConstraint, text

from ..storage.schema import Moment, RowKey, metadata

_IS_QUEUED = text("lane IS NOT NULL")
_IS_UNREPORTED = text("unreported IS NOT NULL")

runs = Table(
    "runs",
    metadata,
    Column("key", RowKey, primary_key=True),  # the order of creation; local to this store
    Column("namespace", String, nullable=False),
    Column("id", String, nullable=False),
    Column("thread", String),
    Column("created_at", Moment, nullable=False),
    Column("options", JSON, nullable=False),
    Column("goal", Text, nullable=False),
    Column("input", JSON(none_as_null=True)),
    Column("runbook", String),  # the key of its goal, if it has an input
    Column("trigger", String),  # the name of the one that started it
    # The rest of this group sums up the run's events, for lists.
    Column("status", String, nullable=False),
    Column("answer", Text),
    Column("replayed", Boolean, nullable=False, default=False),
    Column("passed", Boolean),
    Column("model_calls", Integer, nullable=False, default=0),
    Column("input_tokens", Integer, nullable=False, default=0),
    Column("output_tokens", Integer, nullable=False, default=0),
    Column("model", String),
    Column("cost", Double),  # US dollars; null if a price was not known
    Column("seconds", Double, nullable=False, default=0),
    Column("procedure", String),  # the one that it began with
    Column("tokens_before", Integer),  # what its goal had cost a model alone, or 0
    Column("verdict", String),
    Column("dismissal", String),
    Column("was_rejected", Boolean),  # null until an event is written, and so in runs of format 1
    # Who drives the run. Each new owner takes the next lease number, and every write checks it.
    Column("lease", Integer, nullable=False, default=0),
    Column("owner", String),
    Column("lease_until", Double),  # seconds since 1970, by the real clock
    Column("stop_requested", Boolean, nullable=False, default=False),
    Column("lane", String),  # of the queue, until the run ends or pauses
    Column("unreported", Integer),  # the event that ended or paused a triggered run, until it has been looked at
    UniqueConstraint("namespace", "id"),
    Index("runs_by_age", "namespace", "key"),
    Index("runs_by_runbook", "namespace", "runbook", "key"),
    Index("runs_by_thread", "namespace", "thread", "key"),
    Index("runs_by_trigger", "namespace", "trigger", "key"),
    Index("runs_by_date", "namespace", "created_at", "key", "trigger"),
    Index("runs_by_procedure", "namespace", "procedure", "key"),
    Index("runs_by_status", "namespace", "status", "key", "procedure", "trigger", "created_at"),  # counts read no row
    Index("runs_by_lane", "lane", "owner", "key", sqlite_where=_IS_QUEUED, postgresql_where=_IS_QUEUED),
    Index("runs_unreported", "namespace", "key", sqlite_where=_IS_UNREPORTED, postgresql_where=_IS_UNREPORTED),
    sqlite_autoincrement=True,
)

run_events = Table(
    "run_events",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("run", String, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("data", JSON, nullable=False),
)
