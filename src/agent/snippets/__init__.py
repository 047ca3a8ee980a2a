"""The model's `run_code`: a snippet runs in the procedures' sandbox, and each of its calls goes through the executor.

`policy` runs one, `unrepeated` keeps it from making an earlier change again, and `report` says what the model is told.
"""
