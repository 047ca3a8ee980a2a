"""Monty is not quite Python. Here a program gets Python's result all the same, or is stopped with the reason.

`rewriting` turns source into what Monty runs, on top of the preludes. `served` does in the host's own Python what Monty
does differently. `lacks` knows what cannot be had either way.
"""
