"""SQLite with one writer at a time within the process.

SQLite's own busy handler sleeps and retries, so among many writers some starve and fail.
Queueing them on a lock leaves that handler to the rare second process.
"""

import sqlite3
import threading

from django.db import OperationalError

from taskbay.internals.databases import SqliteWithOwnBegin

_writer = threading.Lock()


class DatabaseWrapper(SqliteWithOwnBegin):
    reading_only = False
    _is_writer = False

    def begin(self) -> None:
        if self.reading_only:
            self.cursor().execute("BEGIN DEFERRED")
            return
        if not _writer.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            busy = sqlite3.OperationalError("database is locked")
            busy.sqlite_errorcode = sqlite3.SQLITE_BUSY
            raise OperationalError(*busy.args) from busy
        self._is_writer = True
        try:
            self.cursor().execute("BEGIN IMMEDIATE")
        except BaseException:
            self._release()
            raise

    def checkpoint(self) -> None:
        """Copy the log into the database, for the most part while others go on writing.

        The log starts again only once all of it is copied, so they wait for what they added since.
        """
        if self.in_atomic_block:
            return
        with self.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
            if _writer.acquire(timeout=1):
                try:
                    cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
                finally:
                    _writer.release()

    def commit(self) -> None:
        super().commit()
        self._release()

    def rollback(self) -> None:
        super().rollback()
        self._release()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._release()

    def _release(self) -> None:
        if self._is_writer:
            self._is_writer = False
            _writer.release()
