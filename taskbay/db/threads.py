"""Database work for coroutines that outlive a request."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import connection

from taskbay.turns import Shares

P = ParamSpec("P")
T = TypeVar("T")


class Pool:
    """A few threads. `database_sync_to_async` would put every caller on the same one.

    Callers who say whom they are `working_for` take turns at them.
    """

    def __init__(self, name: str, size: int) -> None:
        self._executor = ThreadPoolExecutor(size, thread_name_prefix=name)
        self._shares = Shares(size)

    async def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def call() -> T:
            try:
                return function(*args, **kwargs)
            finally:
                # PostgreSQL's connection goes back to its pool. SQLite's is costly to reopen.
                if connection.vendor != "sqlite":
                    connection.close()

        async with self._shares.place():
            return await asyncio.get_running_loop().run_in_executor(self._executor, call)


# Separate, so that a crowd of viewers cannot hold up the relay, nor the relay them.
relay = Pool("relay", 3)
viewers = Pool("viewers", 3)
