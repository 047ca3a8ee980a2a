"""What is kept of procedures: `Library` holds each `Procedure` with its versions, grants, tests and figures.

Beside it are the solved runs that no program has been written from yet, and the way in and out of exports.
"""
