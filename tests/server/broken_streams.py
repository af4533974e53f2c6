"""Settings and routes of a server whose streamed responses raise."""

import errno

from django.core.signals import request_finished
from django.http import StreamingHttpResponse
from django.urls import path

from tests.support.server_settings import *  # noqa: F403

ROOT_URLCONF = __name__


def stream(request):
    async def pieces():
        for _ in range(int(request.GET.get("pieces", 0))):
            yield b"piece"
        if "full" in request.GET:
            raise OSError(errno.ENOSPC, "No space left on device")
        raise ValueError("The stream broke.")

    headers = {"Content-Disposition": "attachment"}
    if "length" in request.GET:
        headers["Content-Length"] = request.GET["length"]
    return StreamingHttpResponse(pieces(), headers=headers)


def note_finish(**_):
    """Django gives a request's database connection back on this signal."""
    print("A request has finished.", flush=True)


request_finished.connect(note_finish)
urlpatterns = [path("api/stream", stream), path("stream", stream)]
