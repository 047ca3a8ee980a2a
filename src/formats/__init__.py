"""What people's files and words hold.

`tables`, `labelled_rows` and `workbooks` read rows, `documents` and `markdown` read prose, and `inputs` reads a run's
input. `dates` and `numbers` read values as people write them, and `text` cuts, names and cleans a text.
"""
