"""Settings of the vector index."""

from pydantic import SecretStr

from .section import Section


class VectorSettings(Section):
    upstash_url: str | None = None
    """The REST address of an Upstash Vector index."""
    upstash_token: SecretStr | None = None
    """Its token."""
    upstash_namespace: str | None = None
    """A prefix for the namespaces used in that index."""
