"""Who may call a view."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeAlias

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_POST

from console.returns import page_above, page_of
from taskbay.accounts.models import User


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
        response = view(request, *args, **kwargs)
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


def turn_away(request: HttpRequest) -> HttpResponse:
    """Answer a page whose session has ended, whether or not another has begun since."""
    if "HX-Request" not in request.headers:
        return redirect_to_login(page_of(request))
    # htmx would swap a redirect's target in, so the page offers the way on itself.
    if request.user.is_authenticated:
        state, message = "replaced", "This page is from an earlier session. Reload it to go on."
    else:
        state, message = "ended", "You are signed out. Sign in to come back to this page."
    headers = {"Taskbay-Session": state}
    return HttpResponse(message, "text/plain; charset=utf-8", 403, headers=headers)
