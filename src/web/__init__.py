"""Private. The web app and its JSON API. They hold no logic."""
