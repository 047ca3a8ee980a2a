"""Private. Work that spans many runs: batches, workers, the upkeep daemon and the doctor."""
