"""Private. Records, their store and indexes, recall and upkeep."""
