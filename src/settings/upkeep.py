"""Settings of how memories age and when they are cleaned up."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from .section import Section, Share


class RetentionSettings(Section):
    min_score: Share = 0.1
    """Memories whose priority is lower are archived."""
    max_age_days: NonNegativeFloat = 90
    """Memories unused for longer are archived."""
    max_entries: PositiveInt = 10_000
    """Active memories that a namespace may hold."""
    archive_days: NonNegativeFloat = 30
    """Days that an archived or forgotten memory is kept before it is deleted."""
    auto_cleanup: bool = False
    """Whether the daemon runs `cleanup`."""
    log_days: PositiveFloat = 90
    """Days that a finished run's journal, with its tools' output, is kept."""
    log_entries: PositiveInt = 100_000
    """Journal events that a namespace may hold."""


class LayerSettings(Section):
    working_capacity: PositiveInt = 50
    """Memories that working memory holds."""
    working_minutes: PositiveFloat = 60
    """How long a working memory lasts if it has no `ttl`."""
    important: Share = 0.7
    """The importance from which a working memory moves to short-term without being used."""
    stable_uses: PositiveInt = 3
    """Uses after which a short-term memory can move to long-term."""
    stable_days: NonNegativeFloat = 7
    """The age that it must also have."""


class ForgettingSettings(Section):
    curve: Literal["exponential", "power", "linear"] = "exponential"
    """The forgetting curve."""
    half_life_days: PositiveFloat = 30
    """For the exponential curve e^(-t/S), where S is this over ln 2."""
    alpha: PositiveFloat = 0.3
    """For the power law (1+t)^(-alpha)."""
    horizon_days: PositiveFloat = 90
    """For the linear curve 1 - t/H."""


class PrioritySettings(Section):
    recency: NonNegativeFloat = 0.35
    """The weight of the forgetting curve since the last use."""
    frequency: NonNegativeFloat = 0.20
    """The weight of the number of uses."""
    impact: NonNegativeFloat = 0.20
    """The weight of uses in successful runs."""
    explicit: NonNegativeFloat = 0.15
    """The weight of an explicit "remember this"."""
    centrality: NonNegativeFloat = 0.10
    """The weight of links to other memories."""


class FactSettings(Section):
    single_valued: tuple[str, ...] = ()
    """More relations that have one value at a time, beside the built-in ones such as `lives in` and `price`."""
    instructions: str = ""
    """Your own instructions for the model that learns facts, such as what never to keep."""
    profile_tokens: NonNegativeInt = 400
    """The size of the profile. Standing rules may exceed it."""


class DaemonSettings(Section):
    interval_minutes: PositiveFloat = 60
    """The time between two passes of upkeep."""


class UpkeepSettings(Section):
    """The groups of this file, as they are named in `config.yaml`."""

    retention: RetentionSettings = RetentionSettings()
    layers: LayerSettings = LayerSettings()
    forgetting: ForgettingSettings = ForgettingSettings()
    priority: PrioritySettings = PrioritySettings()
    facts: FactSettings = FactSettings()
    daemon: DaemonSettings = DaemonSettings()
