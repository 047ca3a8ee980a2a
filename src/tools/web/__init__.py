"""Private. Searching and reading the web."""
