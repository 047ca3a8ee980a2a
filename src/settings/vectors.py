"""Settings of the vector index."""

from typing import Literal

from pydantic import PositiveFloat, SecretStr

from .section import Section


class VectorSettings(Section):
    index: Literal["auto", "embedded", "chroma", "pgvector", "upstash"] = "auto"
    """`auto` takes Upstash or a Chroma server if one is set, pgvector on PostgreSQL, and else embedded Chroma."""
    chroma_url: str | None = None
    """The address of a Chroma server."""
    upstash_url: str | None = None
    """The REST address of an Upstash Vector index."""
    upstash_token: SecretStr | None = None
    """Its token."""
    upstash_namespace: str | None = None
    """A prefix for the namespaces used in that index."""
    timeout: PositiveFloat = 2
    """Seconds to wait for the index before searching SQL instead. A batch of writes gets ten times as long."""
