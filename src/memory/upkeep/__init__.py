"""Private. The life of a memory. Each step works in short transactions, so that others can write meanwhile."""
