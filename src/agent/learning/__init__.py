"""What a run leaves behind.

`episodes` are stored as it goes. When an attempt ends, and again on feedback, `debrief` draws `facts`, `lessons`,
`rewards` and procedures from it.
"""
