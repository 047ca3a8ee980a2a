"""What requests cost: `prices` says it in US dollars, and `ledger` keeps it."""
