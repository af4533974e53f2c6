"""Django's HTTP handler, twice: with the middleware, and without it for the agents' webhook."""

import logging
from typing import IO, Any

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase

from taskbay import live
from taskbay.internals.requests import HandlerWithoutMiddleware, StreamGuard
from taskbay.web.errors import error_response, failure_response

logger = logging.getLogger(__name__)

WEBHOOKS = "/api/webhooks/"


class Handler(StreamGuard):
    def create_request(
        self, scope: Any, body_file: IO[bytes]
    ) -> tuple[ASGIRequest, None] | tuple[None, HttpResponseBase]:
        try:
            return super().create_request(scope, body_file)
        except (LookupError, ValueError):  # Django decodes this header before anything can catch.
            return None, error_response(400, "invalid", "The Content-Type header is malformed.")

    def stream_failed(self, request: HttpRequest, error: Exception) -> HttpResponseBase:
        logger.error("A streamed response failed.", exc_info=error, extra={"request": request})
        return failure_response(request, error)


class BareHandler(HandlerWithoutMiddleware, Handler):
    """The webhook has its own tokens and no pages, and middleware would double its cost."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # Its views work in pools, so a request needs no thread of its own.
        live.offer_loop()
        await super().__call__(scope, receive, send)


class Router:
    def __init__(self) -> None:
        self._pages, self._webhooks = Handler(), BareHandler()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        handler = self._webhooks if scope["path"].startswith(WEBHOOKS) else self._pages
        await handler(scope, receive, send)
