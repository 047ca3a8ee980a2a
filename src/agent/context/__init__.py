"""What the model is shown: its briefing, the conversation so far, and the loop's own tools."""
