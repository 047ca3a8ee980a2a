"""The servers of scripts/services.sh."""

import os
from uuid import uuid4


def address(variable):
    assert variable in os.environ, 'This needs the test services: eval "$(scripts/services.sh start)"'
    return os.environ[variable]


def new_database():
    """The URL of an empty PostgreSQL database."""
    import psycopg

    server, name = address("TEST_DATABASE_URL"), f"test_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server.rpartition('/')[0]}/{name}"
