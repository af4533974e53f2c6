"""Failures of what Taskbay stands on. They are not the caller's fault, nor a bug, and they pass."""

import errno
import sqlite3
from enum import StrEnum

from celery.exceptions import OperationalError as BrokerError
from django.db import Error, InterfaceError, OperationalError
from redis import RedisError


class Outage(StrEnum):
    FULL = "The store cannot grow: its disk is full, or has reached a limit."
    READ_ONLY = "The store is read-only."
    BUSY = "The database is too busy."
    DATABASE = "The database is out of reach."
    REDIS = "Redis is out of reach."


_OF_ERRNO = {
    errno.ENOSPC: Outage.FULL,
    errno.EDQUOT: Outage.FULL,
    errno.EFBIG: Outage.FULL,
    errno.EROFS: Outage.READ_ONLY,
}
# By extended result code, or else by primary one.
_OF_SQLITE = {
    sqlite3.SQLITE_FULL: Outage.FULL,
    sqlite3.SQLITE_IOERR_WRITE: Outage.FULL,  # A quota, or a limit on a file's size.
    sqlite3.SQLITE_IOERR_SHMSIZE: Outage.FULL,
    sqlite3.SQLITE_READONLY: Outage.READ_ONLY,
    sqlite3.SQLITE_BUSY: Outage.BUSY,
    sqlite3.SQLITE_IOERR: Outage.DATABASE,
    sqlite3.SQLITE_CANTOPEN: Outage.DATABASE,
}
# By SQLSTATE, or else by its class.
_OF_POSTGRESQL = {
    "53100": Outage.FULL,
    "25006": Outage.READ_ONLY,
    "25P03": Outage.BUSY,  # The transaction idled for too long.
    "55P03": Outage.BUSY,  # A lock was not granted in time.
    "57014": Outage.BUSY,  # The statement took too long.
    "40": Outage.BUSY,  # A deadlock, or a conflict between transactions.
    "53": Outage.BUSY,  # No memory or connection is left.
    "08": Outage.DATABASE,
    "57": Outage.DATABASE,  # It is stopping or starting.
    "58": Outage.DATABASE,  # Its disk fails.
}


def outage_behind(error: BaseException | None) -> Outage | None:
    """The outage that an error comes down to, also if a library has raised another in its place."""
    match error:
        case None:
            return None
        case Error() if outage := _of_database(error):
            return outage
        case RedisError() | BrokerError():
            return Outage.REDIS
        case OSError(errno=int(number)) if number in _OF_ERRNO:
            return _OF_ERRNO[number]
    return outage_behind(error.__cause__ or error.__context__)


def _of_database(error: Error) -> Outage | None:
    if code := getattr(error.__cause__, "sqlite_errorcode", None):
        return _OF_SQLITE.get(code) or _OF_SQLITE.get(code & 0xFF)
    if state := getattr(error.__cause__, "sqlstate", None):
        return _OF_POSTGRESQL.get(state) or _OF_POSTGRESQL.get(state[:2])
    # No server has answered.
    return Outage.DATABASE if isinstance(error, OperationalError | InterfaceError) else None
