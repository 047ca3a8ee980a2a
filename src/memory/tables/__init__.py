"""The tables of the memory, one module for each subject."""

from . import actions, records, vectors

__all__ = ["actions", "records", "vectors"]
