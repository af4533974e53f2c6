"""Running coroutines for as long as the process lives."""

import asyncio
import gc
import logging
import os
import resource
import signal
import threading
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import TypeAlias

Service: TypeAlias = Callable[[], Coroutine[None, None, object]]

logger = logging.getLogger(__name__)

STOP_SECONDS = 8


async def run_until_stopped(services: Iterable[Service]) -> None:
    """Run until SIGINT or SIGTERM, then cancel and await each service.

    A service that fails ends the others too: a supervisor can restart a dead process, but would
    never notice half of one.
    """
    # What is loaded by now stays, and looking through it again and again would slow every stream.
    gc.freeze()
    # Each stream and each socket is an open file, and the usual soft limit is 1,024.
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    stopping = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(service()) for service in services]
            await stopping.wait()
            _exit_soon(0)
            for task in tasks:
                task.cancel()
    except Exception:
        _exit_soon(1)
        raise


def _exit_soon(status: int) -> None:
    """Python waits for its threads, and one may be waiting for an agent. The work is in rows."""

    def give_up() -> None:
        logger.warning("Some work did not end within %s seconds, and was cut off.", STOP_SECONDS)
        os._exit(status)

    deadline = threading.Timer(STOP_SECONDS, give_up)
    deadline.daemon = True
    deadline.start()
