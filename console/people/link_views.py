"""Where an invitation or a reset link leads, and asking for the latter.

Opening a link changes nothing, since mail scanners do that too. Its secret moves into the session
and the browser on to an address without it, so that no `Referer` can carry it.
"""

from typing import cast

from django.contrib import auth
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from console.accounts.signin_views import sign_out
from console.common.guards import SignedInRequest
from console.people.forms import ForgotForm, JoinForm, ResetForm
from taskbay.accounts import invitations, resets, sessions
from taskbay.accounts.tokens import hash_secret
from taskbay.errors import NotFound, RateLimited
from taskbay.notifications import account_mail

_INVITATION = "invitation"
_RESET = "password_reset"


@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest) -> HttpResponseBase:
    # Unlike `request.user`, it knows someone who still owes a second factor.
    sign_in = sessions.find(request.session.session_key)
    token = request.GET.get("token")
    digest = request.session.get(_INVITATION, "") if token is None else hash_secret(token)
    if not (invitation := invitations.find(digest)):
        if sign_in and request.method == "POST":
            return redirect("inbox")  # A second click, after the first has signed them in.
        return _dead_link(request, "invitation")
    if token is not None:
        request.session[_INVITATION] = digest
        return redirect("join")
    if sign_in and request.method == "POST":
        response = sign_out(cast(SignedInRequest, request))
        request.session[_INVITATION], response["Location"] = digest, reverse("join")
        return response
    form = JoinForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        chosen = form.cleaned_data
        try:
            user = invitations.accept(
                digest, chosen["username"], chosen["password1"], chosen["name"]
            )
        except NotFound:
            return _dead_link(request, "invitation")
        except ValidationError as error:
            form.add_error(None, error)
        except IntegrityError:
            form.add_error("username", "Someone else has just taken that username.")
        else:
            del request.session[_INVITATION]
            auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
            return redirect("inbox")
    context = {"form": form, "invitation": invitation, "sign_in": sign_in}
    return render(request, "console/people/join.html", context)


@never_cache
def forgot(request: HttpRequest) -> HttpResponse:
    by_email, status = resets.is_by_email(), 200
    form = ForgotForm(request.POST if request.method == "POST" else None)
    if by_email and form.is_valid():
        try:
            account_mail.ask_for_reset(form.cleaned_data["account"], request.META["REMOTE_ADDR"])
            return redirect(f"{reverse('forgot_password')}?asked")
        except RateLimited as refusal:
            form.add_error(None, str(refusal))
            status = refusal.status
    context = {"form": form, "by_email": by_email, "has_asked": "asked" in request.GET}
    return render(request, "console/people/forgot.html", context, status=status)


@never_cache
@sensitive_post_parameters()
def reset(request: HttpRequest) -> HttpResponse:
    """Django's own view takes the secret from the path, which a failed request's log line has."""
    secret = request.GET.get("token", request.session.get(_RESET, ""))
    if not (user := resets.holder(secret)):
        return _dead_link(request, "reset")
    if "token" in request.GET:
        request.session[_RESET] = secret
        return redirect("reset_password")
    # The session has only the link that was opened last, and this tab may show an earlier one.
    is_sent = request.method == "POST" and request.POST.get("username") in (None, user.username)
    form = ResetForm(user, request.POST if is_sent else None)
    if not form.is_valid():
        return render(request, "console/people/reset.html", {"form": form, "person": user})
    try:
        resets.redeem(secret, form.cleaned_data["new_password1"])
    except NotFound:
        return _dead_link(request, "reset")
    del request.session[_RESET]
    return redirect(f"{reverse('login')}?reset")


def _dead_link(request: HttpRequest, kind: str) -> HttpResponse:
    return render(request, "console/people/dead_link.html", {"kind": kind}, status=410)
