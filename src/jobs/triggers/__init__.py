"""Triggers: schedules, folders and webhooks that put runs into the queue.

A `Trigger` is one entry of the settings, with its `State` in the store; any process can list, pause or fire it. Its
`Task` says what a run of it does. `Triggers` keeps them all going in `serve` and `worker`. Each firing, file and
message has a key, and the queue gives one key one run, so the processes need no leader.
"""
