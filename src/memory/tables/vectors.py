"""Embeddings, and the changes that a vector index has yet to receive."""

from sqlalchemy import Column, Index, Integer, LargeBinary, String, Table

from ...storage.schema import RowKey, metadata

embeddings = Table(
    "embeddings",
    metadata,
    Column("key", RowKey, primary_key=True, autoincrement=False),
    Column("namespace", String, nullable=False),
    Column("chunks", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),  # little-endian float32, chunk after chunk
)

# One row for each change, so that clearing the rows that were flushed never hides a later edit.
pending = Table(
    "pending",
    metadata,
    Column("version", RowKey, primary_key=True),
    Column("namespace", String, nullable=False),
    Column("key", RowKey, nullable=False),
    Column("old_kind", String),
    Column("old_chunks", Integer, nullable=False),
    Index("pending_by_namespace", "namespace"),
    sqlite_autoincrement=True,
)
