"""Rate limits, counted in the cache so that they hold across processes."""

import logging

from django.core.cache import cache
from redis import RedisError

from taskbay.errors import RateLimited

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60


def spend(key: str, limit: int, what: str) -> None:
    """Count one use in the minute that the first use began, and refuse those past `limit`."""
    if not allowance(key, limit, 1):
        raise RateLimited(f"That is more than {limit:,} {what} in a minute. Try again shortly.")


def allowance(key: str, limit: int, uses: int, *, seconds: int | None = None) -> int:
    """Count several uses at once, and return how many of them are within the limit."""
    try:
        used = _count(f"rate:{key}", uses, seconds or WINDOW_SECONDS)
    except RedisError as error:
        logger.warning("Rate limits are off while Redis is out of reach: %r", error)
        return uses
    return max(min(uses, limit - (used - uses)), 0)


def _count(key: str, uses: int, seconds: int) -> int:
    try:
        used = cache.incr(key, uses)
    except ValueError:
        return uses if cache.add(key, uses, seconds) else _count(key, uses, seconds)
    # If the minute ends during `incr`, Redis starts a counter that would never expire.
    if used == uses:
        cache.touch(key, seconds)
    return used
