"""The author that needs no model: it writes down what a run did, as a straight line with guards."""

from .tracing import Traced, trace

__all__ = ["Traced", "trace"]
