"""Procedures: programs that do a recurring kind of goal, with their routing, authors, tests and trust."""
