"""Settings of how the agent learns from its runs."""

from pydantic import PositiveFloat, PositiveInt

from .section import Section, Share


class LearningSettings(Section):
    agreements: PositiveInt = 3
    """Runs with different values that must agree on an unconfirmed procedure before it is replayed."""
    trust_needs_person: bool = False
    """A model's reviews never grant a change. Only a check, feedback or approval does."""
    buffer_size: PositiveInt = 200
    """Recent decisions that are kept one by one before they are folded into statistics."""
    near_miss: Share = 0.5
    """A run that succeeds though at least this share of its calls or answers failed is a near miss."""
    breakthrough: Share = 0.5
    """A reward this far above an action's best is a breakthrough."""
    surprise: PositiveFloat = 3
    """A reward this many standard deviations from an action's mean is a surprise."""
