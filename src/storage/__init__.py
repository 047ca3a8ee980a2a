"""The SQL database under everything: SQLite in the data folder, or PostgreSQL.

`database.Database` gives transactions and locks, and errors that people can act on. `schema` holds what all tables
share, and the number of the format. The tables themselves belong to the packages that use them.
"""
