"""Private. Chat models and embedders."""
