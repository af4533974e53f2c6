"""A person's own settings."""

from datetime import timedelta

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from console.accounts.forms import BrowserForm, PasswordForm, ProfileForm
from console.common.guards import SignedInRequest, post_only, signed_in
from taskbay.accounts import formkeys, passwords, tokens, users
from taskbay.accounts.models import User
from taskbay.accounts.token_forms import TokenForm
from taskbay.errors import RateLimited

_COOKIE_AGE = timedelta(days=365)


@signed_in
@require_safe
def general(request: SignedInRequest) -> HttpResponse:
    return _general_page(request)


@sensitive_post_parameters()
@signed_in
@post_only
def profile(request: SignedInRequest) -> HttpResponse:
    # A form writes to its instance even when it is invalid, and the sidebar shows `request.user`.
    form = ProfileForm(request.POST, instance=User.objects.get(pk=request.user.pk))
    if not form.is_valid():
        return _general_page(request, profile=form)
    gave_password = form.cleaned_data.pop("current_password")
    users.change_profile(request.user, gave_password=gave_password, **form.cleaned_data)
    messages.success(request, "Your profile is saved.")
    return redirect("settings")


@signed_in
@post_only
def browser(request: SignedInRequest) -> HttpResponse:
    form = BrowserForm(request.POST)
    if not form.is_valid():
        return _general_page(request, browser=form)
    response = redirect("settings")
    for name, value in form.cleaned_data.items():
        response.set_cookie(name, str(value or ""), _COOKIE_AGE, httponly=True, samesite="Lax")
    return response


@sensitive_post_parameters()
@signed_in
@post_only
def password(request: SignedInRequest) -> HttpResponse:
    try:
        passwords.spend_try(request.user)
    except RateLimited as refusal:
        messages.error(request, str(refusal))
        return redirect("settings")
    form = PasswordForm(request.user, request.POST)
    if not form.is_valid():
        return _general_page(request, password=form)
    with transaction.atomic():  # Or another tab could find the new password with the old key.
        passwords.change_own(request.user, form.cleaned_data["new_password1"])
        update_session_auth_hash(request, request.user)
    messages.success(request, "Your password is changed, and your other sessions have ended.")
    return redirect("settings")


@signed_in
def api_tokens(request: SignedInRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST if request.method == "POST" else None), ""
    if form.is_valid():
        with transaction.atomic():
            if formkeys.is_repeat(request):
                messages.warning(request, formkeys.REPEATED)
                return redirect("token_settings")
            secret = form.issue(request.user, by=request.user)
        form = TokenForm()
    context = {
        "form": form,
        "secret": secret,
        "tokens": request.user.tokens.order_by("-created_at"),
    }
    return render(request, "console/accounts/settings/tokens.html", context)


@signed_in
@post_only
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    tokens.revoke_token(get_object_or_404(request.user.tokens, pk=pk), by=request.user)
    messages.success(request, "The token is revoked.")
    return redirect("token_settings")


def _general_page(request: SignedInRequest, **bound: object) -> HttpResponse:
    blank = {
        "profile": ProfileForm(instance=request.user),
        "browser": BrowserForm(initial=request.COOKIES),
        "password": PasswordForm(request.user),
    }
    return render(request, "console/accounts/settings/general.html", blank | bound)
