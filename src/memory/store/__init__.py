"""Private. SQL, the one durable copy of everything."""
