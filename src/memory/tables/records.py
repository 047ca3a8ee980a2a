"""Memories, with their tags, links and history."""

from sqlalchemy import (
    JSON,
    BindParameter,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    String,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    cast,
    text,
)

from ...storage.schema import Moment, RowKey, metadata

# Written out, since a partial index serves only the queries that repeat its condition word for word.
MAY_BE_IN_PROFILE = text(
    "((explicit AND coalesce(type, '') NOT IN ('procedure', 'tool')) OR type IN ('rule', 'preference')"
    " OR terms LIKE '% =user %' OR terms LIKE '% =the_user %')"
)
IS_FORGOTTEN = text("status = 'forgotten'")


class _Status(TypeDecorator[str]):
    """SQLite plans a statement anew at each call if a bare parameter might match a partial index's condition."""

    impl = String
    cache_ok = True

    def bind_expression(self, bindparam: BindParameter[str]) -> ColumnElement[str]:
        return cast(bindparam, String)


records = Table(
    "records",
    metadata,
    Column("key", RowKey, primary_key=True),  # what the indexes refer to; local to this store, never reused
    Column("namespace", String, nullable=False),
    Column("id", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("type", String),
    Column("layer", String, nullable=False),
    Column("status", _Status, nullable=False),
    Column("origin", String, nullable=False),
    Column("importance", Double, nullable=False),
    Column("actor", String),
    Column("thread", String),
    Column("at", Moment, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("explicit", Boolean, nullable=False),
    Column("decay_rate", Double, nullable=False),
    Column("uses", Integer, nullable=False),
    Column("successes", Integer, nullable=False),
    Column("last_used_at", Moment),
    Column("expires_at", Moment),
    Column("created_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
    # The next five are derived from the others, for searching.
    Column("position", Integer),  # its place in its thread
    Column("valid_until", Moment),
    Column("claim", String),  # a hash of a fact's subject and relation
    Column("gist", String),  # a hash of a fact's content words
    Column("terms", Text, nullable=False),
    Column("title", Text),
    Column("tags", JSON, nullable=False),
    Column("sources", JSON, nullable=False),
    Column("metadata", JSON, nullable=False),
    Column("details", JSON, nullable=False),
    Column("resonance", JSON, nullable=False),
    Column("text", Text, nullable=False),
    UniqueConstraint("namespace", "id"),
    Index("records_by_kind", "namespace", "kind", "type"),
    Index("records_by_thread", "namespace", "thread", "position"),
    Index("records_by_layer", "namespace", "layer"),
    Index("records_by_time", "namespace", "at"),
    Index("records_by_claim", "claim"),
    Index("records_by_gist", "gist"),
    Index(
        "records_in_profile", "namespace", "status", sqlite_where=MAY_BE_IN_PROFILE, postgresql_where=MAY_BE_IN_PROFILE
    ),
    Index("records_forgotten", "namespace", "updated_at", sqlite_where=IS_FORGOTTEN, postgresql_where=IS_FORGOTTEN),
    sqlite_autoincrement=True,
)

tags = Table(
    "tags",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("tag", String, primary_key=True),
    Column("key", RowKey, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# In how many records each term occurs. A shelf is a namespace's memories, or its documents.
vocabulary = Table(
    "vocabulary",
    metadata,
    Column("shelf", String, primary_key=True),
    Column("term", String, primary_key=True),
    Column("ending", String, nullable=False),  # finds a word whose start is misspelt
    Column("records", RowKey, nullable=False),
    Index("vocabulary_by_ending", "shelf", "ending"),
    sqlite_with_rowid=False,
)

links = Table(
    "links",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("source", String, primary_key=True),
    Column("target", String, primary_key=True),
    Column("type", String, primary_key=True),
    Index("links_by_target", "namespace", "target"),
    sqlite_with_rowid=False,
)

history = Table(
    "history",
    metadata,
    Column("number", RowKey, primary_key=True),
    Column("namespace", String, nullable=False),
    Column("id", String, nullable=False),
    Column("at", Moment, nullable=False),
    Column("reason", String, nullable=False),
    Column("changes", JSON, nullable=False),  # field: [before, after]
    Index("history_by_record", "namespace", "id"),
)

# Episodes whose facts have not been extracted yet. The text stays in the episodes themselves.
pending_extractions = Table(
    "pending_extractions",
    metadata,
    Column("namespace", String, primary_key=True),
    Column("episode", String, primary_key=True),
    Column("group", String, nullable=False),  # episodes of one group are read together
    Column("at", Moment, nullable=False),
)

# The messages that `learn` and `import` were given. A row outlives its episode, so that what was purged stays gone
# when the same conversation is given again.
seen_messages = Table(
    "seen_messages",
    metadata,
    Column("key", RowKey, primary_key=True),
    Column("namespace", String, nullable=False),
    Column("thread", String, nullable=False),
    Column("mark", String, nullable=False),  # a hash
    Column("episode", String, nullable=False),
    Column("is_read", Boolean, nullable=False),  # whether it was given with a model
    Index("seen_messages_by_mark", "namespace", "mark"),
    Index("seen_messages_by_thread", "namespace", "thread", "key"),
    sqlite_autoincrement=True,
)
