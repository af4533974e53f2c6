"""Who may reach the pages that take or change a second factor.

They alone look past `request.user`, which is nobody while the session owes one.
"""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeAlias

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from console.common.guards import page_of
from taskbay.accounts import factors, sessions
from taskbay.accounts.models import SignIn

P = ParamSpec("P")
View: TypeAlias = Callable[Concatenate[HttpRequest, P], HttpResponse]
SignInView: TypeAlias = Callable[Concatenate[HttpRequest, SignIn, P], HttpResponse]


def with_sign_in(view: SignInView[P]) -> View[P]:
    """Any session whose person is known, whatever it owes."""

    @wraps(view)
    def guarded(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        if not (sign_in := sessions.find(request.session.session_key)):
            return redirect_to_login(next_page(request))
        return view(request, sign_in, *args, **kwargs)

    return sensitive_post_parameters()(never_cache(guarded))


def recently_proved(view: SignInView[P]) -> View[P]:
    """One that has just given all that its person has to give."""

    @wraps(view)
    def guarded(
        request: HttpRequest, sign_in: SignIn, /, *args: P.args, **kwargs: P.kwargs
    ) -> HttpResponse:
        if sign_in.owes and factors.factors_of(sign_in.user):
            return redirect_to_login(next_page(request), "second_factor")
        if not sessions.is_recent(sign_in):
            return redirect_to_login(page_of(request), "confirm_identity")
        return view(request, sign_in, *args, **kwargs)

    return with_sign_in(guarded)


def next_page(request: HttpRequest, default: str = settings.LOGIN_REDIRECT_URL) -> str:
    wanted = request.GET.get("next", "")
    is_ours = url_has_allowed_host_and_scheme(wanted, request.get_host(), request.is_secure())
    return wanted if is_ours else resolve_url(default)
