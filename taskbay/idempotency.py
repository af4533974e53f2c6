"""A request that is repeated with its key gets the first one's result, and changes nothing."""

from collections.abc import Callable
from typing import TypeVar

from django.db import IntegrityError
from django.db.models import Model, QuerySet

from taskbay.errors import Conflict, Invalid, Refusal
from taskbay.protocol.fields import MAX_ID_LENGTH

# A model with the fields `key` and `request_digest`, in which each caller's keys are unique.
M = TypeVar("M", bound=Model)


def once(results: QuerySet[M], key: str, digest: str, act: Callable[[], M]) -> M:
    """What the key has made among a caller's `results`, or else what `act` makes. Raises `Refusal`.

    `act` stores the key and the digest with its result, in a transaction of its own.
    """
    if earlier := result_of(results, key, digest):
        return earlier
    try:
        return act()
    except (IntegrityError, Refusal):
        # A twin of this request may have committed while this one waited for a lock.
        if earlier := result_of(results, key, digest):
            return earlier
        raise


def result_of(results: QuerySet[M], key: str, digest: str) -> M | None:
    if len(key) > MAX_ID_LENGTH:
        raise Invalid(f"An idempotency key may have at most {MAX_ID_LENGTH} characters.")
    # The unique indexes leave out the empty key, and serve only a query that does so too.
    earlier = results.exclude(key="").filter(key=key).first() if key else None
    if earlier and earlier.request_digest != digest:  # type: ignore[attr-defined]
        raise Conflict("That key was used for a request with other content.", code="key_reused")
    return earlier
