"""All settings as one object, shaped like `config.yaml`."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from .agent import AgentSettings
from .beliefs import Belief, Identity
from .learning import LearningSettings
from .models import ChatSettings
from .tools import ToolSettings
from .upkeep import UpkeepSettings
from .vectors import VectorSettings


class Settings(UpkeepSettings):
    directory: Path = Path("agent_data")
    """The data folder. It cannot be set in `config.yaml`, which is inside it."""
    namespace: str = "default"
    """The namespace of memories and runs."""
    shared: dict[str, Literal["read", "write"]] = Field(default_factory=dict)
    """Other namespaces that this one may read, or also write."""
    database_url: SecretStr | None = None
    """A PostgreSQL database to use instead of SQLite."""
    model: str | None = None
    """The chat model."""
    embeddings: str = "local"
    """The embedder."""
    api_token: SecretStr | None = None
    """The bearer token of the web app; without it, one is generated."""
    agent: AgentSettings = AgentSettings()
    chat: ChatSettings = ChatSettings()
    tools: ToolSettings = ToolSettings()
    learning: LearningSettings = LearningSettings()
    vector_memory: VectorSettings = VectorSettings()
    identity: Identity = Identity()
    beliefs: tuple[Belief, ...] = ()
    """Beliefs, each with the fields that `beliefs set` takes."""
