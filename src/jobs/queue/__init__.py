"""The one queue: the runs that are `queued`, whether a batch, the web app or a trigger made them.

`Queue` puts a run into a `Lane`, which says what tools it needs. A `Consumer` drives the runs of one lane, and a
`Worker` has a consumer for each lane whose tools it has. A `Dispatcher` hands them the runs, each at least once: our
own on SQLite, and Procrastinate on PostgreSQL. The run's lease and journal see to it that nothing is done twice.
"""
