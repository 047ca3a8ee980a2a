"""The ledger of requests."""

from sqlalchemy import Column, Double, Index, Integer, String, Table

from ..storage.schema import Moment, metadata

# It holds no text of a request, and outlives the runs that cleanup drops.
model_requests = Table(
    "model_requests",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("model", String, nullable=False),
    Column("run", String),
    Column("procedure", String),
    Column("trigger", String),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cached_tokens", Integer, nullable=False),
    Column("cost", Double),  # null if the price was not known
    Index("model_requests_by_time", "namespace", "at"),
)
