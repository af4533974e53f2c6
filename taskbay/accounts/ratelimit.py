"""Rate limits, counted in the cache so that they hold across processes."""

import logging

from django.core.cache import cache
from redis import RedisError

from taskbay.errors import RateLimited

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60


def spend(key: str, limit: int, what: str) -> None:
    """Count one use in the minute that the first use began, and refuse those past `limit`."""
    try:
        used = _count(f"rate:{key}")
    except RedisError as error:
        logger.warning("Rate limits are off while Redis is out of reach: %r", error)
        return
    if used > limit:
        raise RateLimited(f"That is more than {limit:,} {what} in a minute. Try again shortly.")


def _count(key: str) -> int:
    try:
        used = cache.incr(key)
    except ValueError:
        return 1 if cache.add(key, 1, WINDOW_SECONDS) else _count(key)
    # If the minute ends during `incr`, Redis starts a counter that would never expire.
    if used == 1:
        cache.touch(key, WINDOW_SECONDS)
    return used
