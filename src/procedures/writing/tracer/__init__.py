"""The author that needs no model: it writes down a look-up, or what a person has demonstrated, as a straight line.

It cannot see why a model acted, so it never writes a change from a model's run.
"""

from .tracing import Traced, trace

__all__ = ["Traced", "trace"]
