"""Settings of how memories age and when they are cleaned up."""

from pydantic import Field, PositiveFloat, PositiveInt

from .section import Section


class RetentionSettings(Section):
    min_score: float = Field(0.1, ge=0, le=1)
    """Memories whose priority is lower are archived."""
    max_age_days: PositiveFloat = 90
    """Memories unused for longer are archived."""
    max_entries: PositiveInt = 10_000
    """Active memories that a namespace may hold."""
    archive_days: PositiveFloat = 30
    """Days that an archived memory is kept before it is deleted."""
    auto_cleanup: bool = False
    """Whether the daemon runs `cleanup`."""


class UpkeepSettings(Section):
    """The groups of this file, as they are named in `config.yaml`."""

    retention: RetentionSettings = RetentionSettings()
