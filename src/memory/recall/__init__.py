"""Private. The one ranking behind every search. `ranking.py` shows it from top to bottom."""

from .listing import browse
from .ranking import rank
from .recalling import recall
from .relevance import RELEVANT
from .search import Search

__all__ = ["RELEVANT", "Search", "browse", "rank", "recall"]
