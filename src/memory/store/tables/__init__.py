"""Private. Every table of the store, one module for each subject."""

import pkgutil
from importlib import import_module

from .base import metadata

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["metadata"]
