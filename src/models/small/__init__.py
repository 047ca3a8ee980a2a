"""All help for small models. The gateway comes here when the profile says `small`."""

from .turns import take_turn

__all__ = ["take_turn"]
