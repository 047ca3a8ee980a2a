"""The routes of the API. They hold no logic."""
