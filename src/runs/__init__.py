"""What a run is. Nothing here knows of prompts.

A `run` is the sum of its `events`, which the `journal` stores and only the owner of its lease may add to
(`ownership/`). A `policy` chooses each move, `execution/` makes the calls, and `result` is what the caller gets.
"""
