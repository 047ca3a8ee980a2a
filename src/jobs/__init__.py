"""Private. Work that spans many runs: the queue, batches, what `serve` and `worker` keep going, upkeep, the doctor."""
