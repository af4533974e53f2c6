from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from taskbay.db.sqlite.base import DatabaseWrapper as Sqlite


@contextmanager
def snapshot() -> Iterator[None]:
    """Make the queries inside see one moment of the database, without holding up writers."""
    connection = connections[DEFAULT_DB_ALIAS]
    with ExitStack() as stack:
        if connection.in_atomic_block:
            pass
        elif isinstance(connection, Sqlite):
            connection.reading_only = True
            stack.callback(setattr, connection, "reading_only", False)
            stack.enter_context(transaction.atomic())
        else:
            stack.enter_context(transaction.atomic())
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield
