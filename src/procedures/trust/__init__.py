"""Whether a program's change may run unattended.

`Gate.why_not` is the one answer to that. It goes by a version's grants (`store/grants.py`), and a change that has none
gets a review (`review.py`). `decisions.py` is what a person does, and `retirement.py` what a retirement covers.
"""
