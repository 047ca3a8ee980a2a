"""Notices to people, through Apprise.

One goes into the `outbox` in the transaction that finds its cause, once for each address. A `Sender` for each address
takes them from there, so a crash loses none, and a dead receiver holds up neither a run nor another receiver.
"""
