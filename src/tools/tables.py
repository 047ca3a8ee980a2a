"""The document files whose passages are all in `records`, what each tool was used for, and what it returns."""

from sqlalchemy import Boolean, Column, Index, LargeBinary, String, Table, Text, UniqueConstraint

from ..storage.schema import RowKey, metadata

document_files = Table(
    "document_files",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("root", String, primary_key=True),  # the tag of the file or folder that was given
    Column("file", String, primary_key=True),  # the tag of a file under it
    Column("stamp", String, nullable=False),  # its size and times when it was read
    Column("name", String),  # as a search cites it
    Column("content", String),  # a digest of its passages
)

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

tool_shapes = Table(
    "tool_shapes",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("tool", String, primary_key=True),
    Column("shape", Text, nullable=False),  # the fields of its last results
)
