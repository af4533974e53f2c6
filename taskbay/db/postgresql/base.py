"""PostgreSQL, directly or through a pooler, and back at work within a second or two of a restart.

A pooler such as PgBouncer refuses startup options, and may give each transaction another session.
So nothing here outlasts a transaction: no setting, no cursor and no lock.

Left alone, our own pool sleeps twice as long after each dead connection that it finds, and twice as
long after each attempt to connect. Both add up to minutes.
"""

import time
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.db import Error
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool

WAIT_SECONDS = 30
_LEAST_WAIT_SECONDS = 0.25

# For each pool that has lost its server, since when.
_lost_at = WeakKeyDictionary[ConnectionPool, float]()


def _start_over(pool: ConnectionPool) -> None:
    _lost_at.setdefault(pool, time.monotonic())
    pool.check()


# Giving up on reconnecting, and at once starting over, is what keeps the pauses short.
_PERSISTENT = {"reconnect_timeout": 2, "reconnect_failed": _start_over}


class DatabaseWrapper(base.DatabaseWrapper):
    # How long into an outage callers still wait for its end. With None, each of them waits in full.
    outage_seconds: float | None = None

    def __init__(self, settings_dict: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        settings_dict["OPTIONS"].get("pool", {}).update(_PERSISTENT)
        super().__init__(settings_dict, *args, **kwargs)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        pool: ConnectionPool | None = self.pool
        start = time.monotonic()
        for _ in range(pool.max_size if pool else 0):
            assert pool
            pool.timeout = self._wait_for(pool)
            connection = super().get_new_connection(conn_params)
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.OperationalError:
                _lost_at.setdefault(pool, time.monotonic())
                pool.putconn(connection)
                # A pooler without its server holds each check for a long while.
                if time.monotonic() - start > self._wait_for(pool):
                    raise
            else:
                _lost_at.pop(pool, None)
                return connection
        return super().get_new_connection(conn_params)

    def _wait_for(self, pool: ConnectionPool) -> float:
        if self.outage_seconds is None or (lost_at := _lost_at.get(pool)) is None:
            return WAIT_SECONDS
        return max(lost_at + self.outage_seconds - time.monotonic(), _LEAST_WAIT_SECONDS)

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Each outermost `atomic()` begins by turning it off."""
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit:
            return
        # A process that is paused inside a transaction would keep a conversation's lock for ever.
        idle_ms = round(self.settings_dict["IDLE_TRANSACTION_SECONDS"] * 1000)
        # The checks of access look costly to the planner, which would spend seconds compiling them.
        setup = f"SET LOCAL idle_in_transaction_session_timeout={idle_ms}; SET LOCAL jit=off"
        try:
            with self.wrap_database_errors:
                self.connection.execute(setup)
        except Error:
            self.close()  # The block is never entered, so nothing else would end its transaction.
            raise

    def chunked_cursor(self) -> Any:
        """Outside a transaction, `iterator()` fetches all of its rows at once."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def close(self) -> None:
        """A read-only session can stay so after a failover, or after room is made. None is kept."""
        if self.connection and not self.connection.closed:
            reported = self.connection.info.parameter_status
            if "on" in (reported("default_transaction_read_only"), reported("in_hot_standby")):
                self.connection.close()
        super().close()
