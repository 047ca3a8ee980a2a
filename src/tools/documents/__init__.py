"""Private. Searching the documents that a run is given."""
