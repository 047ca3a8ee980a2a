"""What each model and provider can do and needs, as data. Nothing here loads or contacts a model."""

from .profile import ModelProfile
from .profiling import name_of, profile_of
from .providers import provider_of, url_of

__all__ = ["ModelProfile", "name_of", "profile_of", "provider_of", "url_of"]
