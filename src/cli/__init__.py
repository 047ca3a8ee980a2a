"""The command line. It holds no logic.

`app` assembles the `commands/`, which take their shared options from the `*_options` modules and print through
`output`. `terminal` shows a run as it happens, and asks its questions.
"""
