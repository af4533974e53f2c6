"""Who may call a view, and where a request that is turned away leads back to."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeAlias
from urllib.parse import urlsplit, urlunsplit

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import is_valid_path
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from taskbay.accounts import sessions
from taskbay.accounts.models import User
from taskbay.errors import Refusal
from taskbay.internals.others import with_stack_room
from taskbay.protocol.text import printable


class SignedInRequest(HttpRequest):
    user: User


P = ParamSpec("P")
View: TypeAlias = Callable[Concatenate[SignedInRequest, P], HttpResponseBase]


def signed_in(view: View[P]) -> View[P]:
    """Send a stranger to sign in, and keep the page out of caches."""

    @wraps(view)
    def guarded(request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return turn_away(request)
        response = with_stack_room(lambda: view(request, *args, **kwargs))
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response

    return guarded


def admin_only(view: View[P]) -> View[P]:
    @wraps(view)
    def guarded(request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
        if not request.user.is_admin:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return signed_in(guarded)


def post_only(view: View[P]) -> View[P]:
    """A browser may come to a form's address by its history, and is shown the page above it."""

    @wraps(view)
    def guarded(request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
        if request.method == "GET":
            return HttpResponseRedirect(page_above(request.path))
        return require_POST(view)(request, *args, **kwargs)

    return guarded


def action(view: View[P]) -> View[P]:
    """A POST by a signed-in user. A refusal is answered in plain text, which the page shows."""

    @wraps(view)
    def explained(
        request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs
    ) -> HttpResponseBase:
        try:
            return view(request, *args, **kwargs)
        except Refusal as refusal:
            text = printable(str(refusal))
            return HttpResponse(text, "text/plain; charset=utf-8", refusal.status)

    return signed_in(post_only(explained))


def turn_away(request: HttpRequest) -> HttpResponse:
    """Answer a page whose session has ended, whether or not another has begun since."""
    if "HX-Request" not in request.headers:
        return redirect_to_login(page_of(request))
    # htmx would swap a redirect's target in, so the page offers the way on itself.
    if request.user.is_authenticated:
        state, message = "replaced", "This page is from an earlier session. Reload it to go on."
    elif sessions.owes_factor(request.session.session_key):
        state, message = "ended", "You need a second factor to go on. Sign in to give it."
    else:
        state, message = "ended", "You are signed out. Sign in to come back to this page."
    headers = {"Taskbay-Session": state}
    return HttpResponse(message, "text/plain; charset=utf-8", 403, headers=headers)


def referring_page(request: HttpRequest) -> str:
    """The path and query of our own page that made the request, or "" if there is none."""
    url = request.headers.get("Referer", "")
    hosts = {request.get_host(), urlsplit(settings.TASKBAY_PUBLIC_URL).netloc}
    if not url_has_allowed_host_and_scheme(url, hosts):
        return ""
    page = urlunsplit(urlsplit(url)._replace(scheme="", netloc="", fragment=""))
    return page if url_has_allowed_host_and_scheme(page, None) else ""


def page_of(request: HttpRequest) -> str:
    """The page that a request asks for or, if it is a POST, comes from."""
    return (request.method == "POST" and referring_page(request)) or request.get_full_path()


def page_above(path: str) -> str:
    """The nearest address above a path: `/settings` for `/settings/profile`."""
    while path := path.rstrip("/").rpartition("/")[0]:
        if is_valid_path(path):
            return path
    return "/"
