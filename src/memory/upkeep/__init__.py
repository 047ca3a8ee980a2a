"""What keeps a memory useful as it grows: `priority`, `layers`, `cleanup`, `dedupe`, `reflect` and `notes`.

Each step works in short transactions, so that others can write meanwhile.
"""
