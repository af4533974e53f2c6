"""`Idempotency-Key`, for what cannot be answered twice, such as a token that is shown once."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from taskbay.accounts import formkeys
from taskbay.errors import Conflict
from taskbay.web.auth import ApiRequest
from taskbay.web.bodies import idempotency_key


@contextmanager
def only_once(request: ApiRequest) -> Iterator[None]:
    """A transaction that uses up the request's key, unless it fails."""
    with transaction.atomic():
        if formkeys.was_used(request.auth.pk, idempotency_key(request)):
            raise Conflict("That key has been used, so nothing was added.", code="key_reused")
        yield
