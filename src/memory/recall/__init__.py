"""The one ranking behind every search. `ranking.py` shows it from top to bottom.

`Search` says what is wanted. `rank` gives one namespace's hits and changes nothing, `recall` adds shared namespaces and
beliefs and counts as use, and `browse` lists by filters alone.
"""

from .listing import browse
from .recalling import rank, recall
from .search import RELEVANT, Search

__all__ = ["RELEVANT", "Search", "browse", "rank", "recall"]
