"""Runbooks: goals that are written once and applied to many inputs.

`building.Builder` writes and corrects a runbook's program, and `recurring` has one written unasked.
`folder`, `skill` and `cases` read and write a runbook's files, and `in_folder` builds there.
`deploying` tests and teaches folders, and `exporting` makes them from a store.
`past_runs` makes a case of a run, and says which runs a change would alter.
"""
