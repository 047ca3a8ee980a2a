"""Private. The loop, its journal, and what it learns."""
