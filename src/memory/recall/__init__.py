"""Private. The one ranking behind every search."""

from .ranking import RELEVANT, browse, rank
from .recalling import recall
from .search import Search

__all__ = ["RELEVANT", "Search", "browse", "rank", "recall"]
