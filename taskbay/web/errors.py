"""Every failure, in the one shape that the API promises, and as a page where it is Taskbay's."""

import logging
import sys

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, RawPostDataException
from django.template.loader import render_to_string
from django.views import defaults
from ninja.errors import HttpError, ValidationError

from taskbay.accounts.ratelimit import WINDOW_SECONDS
from taskbay.errors import Refusal
from taskbay.outages import outage_behind
from taskbay.protocol.exactjson import MAX_BYTES, JsonObject, Malformed
from taskbay.protocol.text import one_line
from taskbay.web.bodies import json_response

logger = logging.getLogger(__name__)

RETRY_SOON = {"Retry-After": "5"}

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": str(WINDOW_SECONDS)},
    503: RETRY_SOON,
}
_COMPLAINTS = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "model_type": "must be an object",
    "string_unicode": "contains half of a surrogate pair",
    "uuid_parsing": "must be one of Taskbay's ids, which are UUIDs",
}


def error_response(status: int, code: str, message: str) -> HttpResponse:
    body = {"error": {"code": code, "message": message}}
    return json_response(body, status, _HEADERS.get(status))


def render_error(request: HttpRequest, error: object) -> HttpResponse:
    """The answer to any exception that a view under /api raised."""
    match error:
        case Refusal():
            return error_response(error.status, error.code, str(error))
        case RequestDataTooBig():
            limit = f"A request may contain at most {MAX_BYTES // 2**20} MiB."
            return error_response(413, "too_large", limit)
        case Malformed() | SuspiciousOperation():
            return error_response(400, "invalid", str(error))
        case ValidationError():
            return error_response(400, "invalid", _complaint(error.errors[0]))
        case RawPostDataException():
            return error_response(400, "invalid", "The body must be JSON, not a form.")
        case HttpError(__cause__=Exception() as cause):  # Ninja wraps what its parser raises.
            return render_error(request, cause)
        case Http404():
            return error_response(404, "not_found", "There is no such thing that you may read.")
    logger.exception("%s %r failed", request.method, request.path)
    return failure_response(request, error if isinstance(error, BaseException) else None)


def failure_response(request: HttpRequest, error: BaseException | None) -> HttpResponse:
    """A 503 that names an outage, or else a 500. Neither reads the session or the database."""
    if outage := outage_behind(error):
        status, code, message = 503, "unavailable", f"{outage} Try again."
    else:
        status, code, message = 500, "internal", "Taskbay failed. Its log says why."
    if request.path.startswith(("/api/", "/mcp")):
        response = error_response(status, code, message)
    elif "HX-Request" in request.headers:  # A page shows plain text, and keeps what was typed.
        response = HttpResponse(message, "text/plain; charset=utf-8", status)
    else:
        page = render_to_string(f"{status}.html", {"outage": outage})
        response = HttpResponse(page, status=status)
    for name, value in {"Cache-Control": "no-store", **_HEADERS.get(status, {})}.items():
        response[name] = value
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`, which hears of what middleware raises as well as views."""
    return failure_response(request, sys.exception())


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's `handler400`. Django takes a session that it cannot save for one that has ended."""
    if outage_behind(exception):
        return failure_response(request, exception)
    return defaults.bad_request(request, exception)


def _complaint(problem: JsonObject) -> str:
    source, *steps = problem["loc"]
    if source == "body":
        steps = steps[1:]  # The first is the name of the view's argument.
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    field = one_line(path.removeprefix("."), 200) or f"The {source}"
    if complaint := _COMPLAINTS.get(problem["type"]):
        return f"{field} {complaint}."
    return f"{field}: {problem['msg']}."
