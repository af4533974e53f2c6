import logging
import math
import time
from dataclasses import dataclass

from celery import shared_task

from taskbay.audit import chain

logger = logging.getLogger("taskbay.audit")

LOG_EVERY_SECONDS = 60
CATCH_UP_EVERY_SECONDS = 60 * 60


@dataclass
class Last:
    """What this process has done. It is not in the cache, so the chain goes on without Redis."""

    caught_up_at: float = -math.inf
    logged_at: float = -math.inf
    logged: str = chain.start().digest


last = Last()


@shared_task
def catch_up() -> None:
    chain.catch_up()


def sweep() -> None:
    """New records are linked here and now, so that they never wait in a worker's queue."""
    is_behind = chain.extend()
    now = time.monotonic()
    if now - last.logged_at >= LOG_EVERY_SECONDS and (head := chain.head()).digest != last.logged:
        logger.info("The audit log's head is %s, at position %d.", head.digest, head.position)
        last.logged, last.logged_at = head.digest, now
    if is_behind or now - last.caught_up_at >= CATCH_UP_EVERY_SECONDS:
        catch_up.delay()
        last.caught_up_at = now
