"""A procedure's source as text, none of which is run here.

`program.read_source` reads it, with its `parameters` and `examples`. `edits` changes a part of it, and `python_text`
writes pieces of it.
"""
