"""Private. What a run is: its events, journal and owner, and the executor of its calls."""
