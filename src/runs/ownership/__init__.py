"""Who may write a run's journal: its lease, the process that holds it, and the heartbeat that renews it."""
