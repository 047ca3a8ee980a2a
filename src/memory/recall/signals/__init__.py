"""What a candidate scores for: by itself (`own`), by the messages around it (`threads`), and by `hops` to it."""
