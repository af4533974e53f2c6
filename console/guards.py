"""Who may call a view."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeAlias

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import add_never_cache_headers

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
            return _turn_away(request)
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


def _turn_away(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:
        # Leaving the page would lose what was typed, and htmx would swap a redirect's target in.
        message = "You are signed out. Sign in again in another tab, then reload this one."
        return HttpResponse(message, status=403, content_type="text/plain; charset=utf-8")
    return redirect_to_login(request.get_full_path())
