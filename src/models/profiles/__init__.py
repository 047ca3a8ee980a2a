"""What each model and provider can do and needs, as data. Nothing here loads or contacts a model."""

from .profile import ModelProfile
from .profiling import profile_of
from .providers import provider_of

__all__ = ["ModelProfile", "profile_of", "provider_of"]
