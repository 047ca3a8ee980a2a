"""Settings of how the agent learns from its runs."""

from pydantic import PositiveInt

from .section import Section


class LearningSettings(Section):
    agreements: PositiveInt = 3
    """Independent runs that must agree on an unconfirmed procedure before it is replayed."""
