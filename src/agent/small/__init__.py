"""Help for small models. `Guide` takes the model's turn in the loop.

A small model sorts a message, picks one of a few choices and reads a short text well. It never declines a call, does
not know when to stop, and compares numbers by chance. So code leads: it lists the choices that the goal and the
results allow, has the model pick one, and works out the rest itself.
"""

from .guide import Guide

__all__ = ["Guide"]
