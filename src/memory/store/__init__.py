"""Records in SQL. A `Store` reads one namespace, a `Transaction` changes it, and all share one `Backend`."""
