"""Private. The one ranking behind every search. `ranking.py` shows it from top to bottom."""

from .listing import browse
from .recalling import rank, recall
from .search import RELEVANT, Search

__all__ = ["RELEVANT", "Search", "browse", "rank", "recall"]
