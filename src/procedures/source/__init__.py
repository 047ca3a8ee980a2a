"""A procedure's source as text: reading it without running it, its parameters and examples, and editing it."""
