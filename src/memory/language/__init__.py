"""Private. What can be read from a text without a model: its words, names, dates and claims."""
