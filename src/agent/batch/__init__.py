"""Durable batches of goals."""
