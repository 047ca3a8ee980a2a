"""Whether a program's change may run unattended: grants, reviews, retirement, and a person's decisions."""
