"""The stages of the loop. Each reads the run, does one thing, and writes what it did to the journal."""
