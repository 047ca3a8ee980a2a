"""Durable batches: many rows through the queue, each done once, with a result for each in order.

`running.run_batch` does it all. `rows` reads and checks the input, `identity` recognises a batch and its rows when it
is started again, `feeder` queues them, `output` writes the results and `summary` scores them.
"""
