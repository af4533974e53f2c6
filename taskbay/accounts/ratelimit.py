"""Rate limits, counted in the cache so that they hold across processes."""

import logging

from django.core.cache import cache
from redis import RedisError

from taskbay.errors import RateLimited

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60


def spend(key: str, limit: int, what: str) -> None:
    """Count one use in the minute that the first use began, and refuse those past `limit`."""
    key = f"rate:{key}"
    try:
        used = 1 if cache.add(key, 1, WINDOW_SECONDS) else cache.incr(key)
    except ValueError:
        return  # The minute ended between the two calls.
    except RedisError as error:
        logger.warning("Rate limits are off while Redis is out of reach: %r", error)
        return
    if used > limit:
        raise RateLimited(f"That is more than {limit:,} {what} in a minute. Try again shortly.")
