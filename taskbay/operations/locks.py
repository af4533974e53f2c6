from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psycopg
from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

_KEY = int.from_bytes(b"taskbay")


@contextmanager
def housekeeping(*, wait: bool) -> Iterator[bool]:
    """Keep retention from deleting files that a backup has yet to copy. Yields whether it is held.

    Either kind of lock ends with its process.
    """
    if settings.TASKBAY_EMBEDDED:
        lock = FileLock(settings.TASKBAY_DATA_DIR / "housekeeping.lock", blocking=wait)
        with suppress(Timeout):
            lock.acquire()
        try:
            yield lock.is_locked
        finally:
            lock.release()
        return
    # Behind a pooler only a transaction can hold a lock, and the work has transactions of its own.
    function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
    with ExitStack() as stack:
        with connection.wrap_database_errors:
            holder = psycopg.connect(**connection.get_connection_params())
            stack.callback(holder.close)
            holder.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            held = holder.execute(f"SELECT {function}({_KEY})").fetchone() != (False,)
        try:
            yield held
        finally:
            with suppress(psycopg.Error):
                holder.rollback()  # Closing would free it too, but a moment later.
