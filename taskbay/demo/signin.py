"""The demo's way in. Only the demo's urlconf routes to it."""

import secrets

from django.contrib import auth, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from taskbay.accounts.models import Role, User
from taskbay.demo.sample_work import passwordless, wait_for_openings

_TOKEN = secrets.token_urlsafe(24)
_WELCOME = (
    "Sample agents are waiting for you. Open “Clear out old sessions” to edit and approve a tool"
    " call, or “Roll out checkout” for a live interface. Done has a request that a rule approved,"
    " and “Show me everything” has every kind of content."
)


def demo_user() -> User:
    return passwordless("demo", Role.ADMIN)


def sign_in_path() -> str:
    """Good for as long as this process runs."""
    return f"{reverse('demo_sign_in')}?token={_TOKEN}"


@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    if not constant_time_compare(request.GET.get("token", ""), _TOKEN):
        raise PermissionDenied("Use the link that `taskbay demo` printed when it last started.")
    auth.login(request, demo_user(), "django.contrib.auth.backends.ModelBackend")
    wait_for_openings()
    messages.info(request, _WELCOME)
    return redirect("inbox")
