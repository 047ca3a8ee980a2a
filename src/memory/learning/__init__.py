"""Private. Learning from conversations: their turns become episodes, and a model draws facts from those."""
