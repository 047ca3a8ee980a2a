"""All help for small models.

A small model picks one tool of a few, copies values and reads a short text well. It never declines a call, does not
know when to stop, and compares numbers by chance. So code leads, and puts one narrow question to it at a time.
"""

from .guide import Guide

__all__ = ["Guide"]
