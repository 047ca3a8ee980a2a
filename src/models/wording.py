"""Goes when nothing imports it."""

from .prompting import compact

__all__ = ["compact"]
