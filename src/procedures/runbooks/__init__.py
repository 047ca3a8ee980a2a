"""Runbooks: goals that are written once and applied to many inputs.

`folder` and `cases` read and write a runbook's files.
"""
