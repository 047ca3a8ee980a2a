"""The loop that takes a run from its goal to its answer.

`runner.Runner` is the way in, and `loop` is the loop itself. `model_policy` has a model choose each move, from what
`context/` shows it; `small/` helps a small model, and `snippets/` runs a model's code. `ending` checks the answer, and
`learning/` keeps what the run has taught.
"""
