"""Private. The SQL engine, its transactions and the migrations of its format."""
