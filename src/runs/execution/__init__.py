"""Running a call: the executor, and the budgets, guards and traces around it."""
