"""Procedures: programs that do a recurring kind of goal.

`policy.py` runs one as a run's policy, `offers.py` puts them before a model, and `outcomes.py` learns from how a run
went. Below those are `runbooks/`, `writing/`, `trust/`, `runtime/`, `store/`, `routing/` and `source/`.
"""
