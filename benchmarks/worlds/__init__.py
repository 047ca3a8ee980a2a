"""Small worlds of tools with everyday goals. Records, goals and expected outcomes are model-written."""
