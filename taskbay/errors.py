"""Why a request is turned down. Pages show the message; the API adds the status and the code."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(Exception):
    status = 400
    code = "invalid"

    def __init__(self, message: str, *, code: str = "") -> None:
        super().__init__(message)
        self.code = code or self.code


class Invalid(Refusal):
    pass


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    """Also said of what exists but may not be read."""

    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class RateLimited(Refusal):
    status = 429
    code = "rate_limited"


@contextmanager
def about(field: str) -> Iterator[None]:
    """Name the field in an `Invalid` that a page would show beside it."""
    try:
        yield
    except Invalid as refusal:
        raise Invalid(f"{field}: {refusal}", code=refusal.code) from None
