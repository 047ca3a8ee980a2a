"""Private. Vector and keyword indexes, all rebuildable from SQL."""
