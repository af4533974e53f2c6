"""Django's handling of requests."""

from contextlib import suppress
from typing import Any

from asgiref.sync import SyncToAsync
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponseBase


class HandlerWithoutMiddleware(ASGIHandler):
    """Django has one `MIDDLEWARE` for all routes, and starts a thread for every request."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await self.handle(scope, receive, send)

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]


class StreamGuard(ASGIHandler):
    """Django lets the error of a streamed body escape, after the status and before its cleanup."""

    def stream_failed(self, request: HttpRequest, error: Exception) -> HttpResponseBase:
        """Report the error. What this returns is sent if nothing else has been."""
        raise NotImplementedError

    async def listen_for_disconnect(self, receive: Any) -> None:
        # Django acts on this task's end alone. If the request was cancelled in the meantime,
        # nobody would collect its error, and asyncio would log that.
        with suppress(RequestAborted):
            await super().listen_for_disconnect(receive)

    async def run_get_response(self, request: Any) -> Any:
        response: Any = await super().run_get_response(request)
        if response.streaming:
            response.answers = request
        return response

    async def send_response(self, response: Any, send: Any) -> None:
        if not response.streaming:
            return await super().send_response(response, send)
        head, has_begun = None, False

        async def send_head_with_body(message: Any) -> None:
            nonlocal head, has_begun
            if head is None:
                head = message
                return
            if not has_begun:
                has_begun = True
                await send(head)
            await send(message)

        try:
            await super().send_response(response, send_head_with_body)
        except Exception as error:
            instead = self.stream_failed(response.answers, error)
            # Else the response stays unfinished, and the server breaks the connection off.
            if not has_begun:
                await super().send_response(instead, send)


def end_request_thread() -> None:
    """End the thread of this request's synchronous code. asgiref starts another if need be.

    Its public way is to supply an executor, but that must keep one thread for the whole request.
    """
    context = SyncToAsync.thread_sensitive_context.get(None)
    if context and (executor := SyncToAsync.context_to_thread_executor.pop(context, None)):
        executor.shutdown(wait=False)
