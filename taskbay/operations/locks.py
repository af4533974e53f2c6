from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error, connection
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
    held = _ask("pg_advisory_lock" if wait else "pg_try_advisory_lock") is not False
    try:
        yield held
    finally:
        if held:
            with suppress(Error):
                _ask("pg_advisory_unlock")


def _ask(function: str) -> object:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_KEY])
        return cursor.fetchone()[0]
