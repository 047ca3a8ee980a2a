"""All settings as one object, shaped like `config.yaml`."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, SecretStr, field_validator

from ..errors import did_you_mean
from .agent import AgentSettings
from .beliefs import Belief, Identity
from .learning import LearningSettings
from .models import ChatSettings
from .tools import ToolSettings
from .triggers import TriggerSettings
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
    web_url: str | None = Field(None, pattern=r"^https?://[^/\s]+/?$")
    """Where people reach the web app, if that is through a proxy. Notices link to it."""
    triggers: dict[str, TriggerSettings] = Field(default_factory=dict)
    """Schedules, folders and webhooks by their names, which `serve` and `worker` keep going."""
    notify: tuple[SecretStr, ...] = ()
    """Apprise addresses, which are told when a triggered run waits or fails."""
    timezone: ZoneInfo | None = None
    """The user's IANA time zone, such as `Europe/Berlin`. Default: the machine's. A process has one."""

    now: datetime | None = None
    """A fixed ISO time to use instead of the clock, for tests and benchmarks."""

    agent: AgentSettings = AgentSettings()
    chat: ChatSettings = ChatSettings()
    tools: ToolSettings = ToolSettings()
    learning: LearningSettings = LearningSettings()
    vector_memory: VectorSettings = VectorSettings()
    identity: Identity = Identity()
    beliefs: tuple[Belief, ...] = ()
    """Beliefs, each with the fields that `beliefs set` takes."""

    @field_validator("timezone", mode="before")
    @classmethod
    def _known_zone(cls, name: Any) -> Any:
        try:
            return ZoneInfo(str(name))
        except (LookupError, ValueError, OSError):
            known = {zone.casefold(): zone for zone in available_timezones()}
        if zone := known.get(str(name).replace(" ", "_").casefold()):
            return zone
        raise ValueError(f"{name!r} is not an IANA time zone.{did_you_mean(str(name), known.values())}")

    @field_validator("notify", mode="before")
    @classmethod
    def _listed(cls, addresses: Any) -> Any:
        return addresses.split() if isinstance(addresses, str) else addresses

    @field_validator("now", mode="before")
    @classmethod
    def _iso_time(cls, time: Any) -> datetime:
        return datetime.fromisoformat(str(time))  # Pydantic would read a bare year as seconds since 1970
