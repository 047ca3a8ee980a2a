"""Learning from runs: procedures, lessons and action statistics. `learner.Learner` is the way in."""
