"""What is kept of a procedure beside its memory record. Each row's `id` is that record's."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, String, Table, Text

from ..storage.schema import Moment, metadata

procedures = Table(
    "procedures",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("data", JSON, nullable=False),
    Column("runbook", String),  # its key
    Column("is_retired", Boolean),
    Index("procedures_by_runbook", "namespace", "runbook"),
    Index("procedures_by_name", "namespace", "name", unique=True),
)

versions = Table(
    "procedure_versions",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("author", String, nullable=False),
    Column("reason", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("runbook", Text),
    Column("grants", JSON),
)

figures = Table(
    "procedure_figures",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("entry", String, primary_key=True),
    Column("id", String, nullable=False),
    Column("run", String),
    Column("at", Moment, nullable=False),
    Column("runs", Integer, nullable=False),
    Column("hand_overs", Integer, nullable=False),
    Column("wrong", Integer, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("tokens_saved", BigInteger, nullable=False),
    Column("writing_tokens", Integer, nullable=False),
    Index("procedure_figures_by_id", "namespace", "id"),
    Index("procedure_figures_by_run", "namespace", "run"),
)

# One for each example: what finds a goal's candidates without reading any source.
wordings = Table(
    "procedure_wordings",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("pattern", String, primary_key=True),
    Column("anchor", String),
    Index("procedure_wordings_by_anchor", "namespace", "anchor"),
    sqlite_with_rowid=False,
)

# A procedure's tests, and the recording of each solved run.
recordings = Table(
    "recordings",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("run", String, primary_key=True),
    Column("data", JSON, nullable=False),
    Index("recordings_by_run", "namespace", "run"),
)
