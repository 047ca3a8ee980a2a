"""The two things to ask a model for: an object or a choice."""

from .choices import ChoiceQuestion
from .objects import ObjectQuestion
from .reading import MalformedError

__all__ = ["ChoiceQuestion", "MalformedError", "ObjectQuestion"]
