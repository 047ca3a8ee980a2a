"""Learning from conversations: their turns become episodes, and a model draws facts from those.

`learn` is the way in. `reading` is the one request to the model, `evidence` decides which of its findings count, and
`extraction` applies them. `history` and `chat_exports` read past conversations from files.
"""
