"""Running a program: the sandbox, what its names stand for, and its tests on recorded calls."""
