"""What the process needs of its machine: the clock, files, threads and cores."""
