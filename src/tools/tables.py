"""The document files whose passages are all in `records`."""

from sqlalchemy import Column, String, Table

from ..storage.schema import metadata

document_files = Table(
    "document_files",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("root", String, primary_key=True),  # the tag of the file or folder that was given
    Column("file", String, primary_key=True),  # the tag of a file under it
    Column("stamp", String, nullable=False),  # its size and times when it was read
)
