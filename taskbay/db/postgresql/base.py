"""PostgreSQL through a pool that is back at work within a second or two of a restart.

Left alone, the pool sleeps twice as long after each dead connection that it finds, and twice as
long after each attempt to connect. Both add up to minutes.
"""

from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool

# Giving up on reconnecting, and at once starting over, is what keeps the pauses short.
_PERSISTENT = {"reconnect_timeout": 2, "reconnect_failed": ConnectionPool.check}


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, settings_dict: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        settings_dict["OPTIONS"].get("pool", {}).update(_PERSISTENT)
        super().__init__(settings_dict, *args, **kwargs)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        pool: ConnectionPool | None = self.pool
        for _ in range(pool.max_size if pool else 0):
            connection = super().get_new_connection(conn_params)
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.OperationalError:
                assert pool
                pool.putconn(connection)
            else:
                return connection
        return super().get_new_connection(conn_params)
