"""The two things to ask a model for: an object or a turn."""

from .objects import ObjectQuestion
from .reading import MalformedError
from .turns import TurnQuestion

__all__ = ["MalformedError", "ObjectQuestion", "TurnQuestion"]
