"""Running a program.

`sandbox` is the one driver, and a `host` answers what the program asks of the world. `linking` says what its names
stand for. `dry_run` answers it from a recording, and `testing` judges what it then does.
"""
