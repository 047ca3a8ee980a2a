"""Private. The one ranking behind every search."""
