"""What can be read from a text without a model: its `words`, `names`, `periods`, `claims` and `sentences`."""
