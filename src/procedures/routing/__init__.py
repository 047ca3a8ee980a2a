"""From a goal to a procedure and its arguments, with no model. In any doubt there is no route."""

from .index import letters, patterns
from .matching import Route, fitting, route
from .wordings import with_example, without_example

__all__ = ["Route", "fitting", "letters", "patterns", "route", "with_example", "without_example"]
