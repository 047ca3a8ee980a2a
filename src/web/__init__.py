"""The web app and its JSON API. They hold no logic.

`server` serves the `app`, behind the `guard`. `routes/` is the API, and `static/` has the pages that use it.
"""
