"""What a run leaves behind: episodes, lessons and action statistics."""
