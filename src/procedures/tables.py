"""What is kept of a procedure beside its memory record. Each row's `id` is that record's."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, String, Table, Text

from ..storage.schema import Moment, metadata

procedures = Table(
    "procedures",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("data", JSON, nullable=False),
    # The figures stand apart, so that a run only adds to them.
    Column("runs", Integer, nullable=False),
    Column("hand_overs", Integer, nullable=False),
    Column("wrong", Integer, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("tokens_saved", BigInteger, nullable=False),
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
)

# What models have spent on writing programs, whether or not one came of it.
writing_costs = Table(
    "writing_costs",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),  # of the entry alone
    Column("at", Moment, nullable=False),
    Column("run", String),  # whose usage includes it; null for writing ahead
    Column("tokens", Integer, nullable=False),
)

# One for each example: what finds a goal's candidates without reading any source.
wordings = Table(
    "procedure_wordings",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("pattern", String, primary_key=True),
    sqlite_with_rowid=False,
)

# A procedure's tests, and the run of each precedent.
recordings = Table(
    "recordings",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("run", String, primary_key=True),
    Column("data", JSON, nullable=False),
    Index("recordings_by_run", "namespace", "run"),
)
