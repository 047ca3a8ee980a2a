"""From a goal to a procedure and its arguments, with no model. In any doubt there is no route."""

from .matching import Route, fitting, route
from .wordings import with_example, without_example

__all__ = ["Route", "fitting", "route", "with_example", "without_example"]
