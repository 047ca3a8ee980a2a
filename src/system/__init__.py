"""What the process needs of its machine.

`clock` gives the time and the zone, `files` and `decoding` write and read files safely, `background` and `forking` look
after threads, and `tracing` sends spans.
"""
