"""Giving a second factor, and adding one. A session that owes it reaches nothing else."""

from allauth.mfa.adapter import get_adapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render

from console.accounts.factor_guards import next_page, recently_proved, with_sign_in
from console.accounts.forms import (
    AppForm,
    CodeForm,
    ConfirmForm,
    NewPasskeyForm,
    PasskeyForm,
    RecoveryCodeForm,
)
from console.accounts.qr import qr_code
from console.common.refusals import carry_out
from taskbay.accounts import factor_checks, factors
from taskbay.accounts.factor_checks import Kind
from taskbay.accounts.models import SignIn
from taskbay.internals import mfa
from taskbay.web.mfa_adapter import passkeys_work


@with_sign_in
def second_factor(request: HttpRequest, sign_in: SignIn) -> HttpResponse:
    if not sign_in.owes:
        return HttpResponseRedirect(next_page(request))
    if held := factors.factors_of(sign_in.user):
        return _ask_for_factor(request, sign_in, held)
    return _page(request, sign_in, "choose")


@with_sign_in
def confirm(request: HttpRequest, sign_in: SignIn) -> HttpResponse:
    """Before a change to the factors, with the best that the person has."""
    if held := factors.factors_of(sign_in.user):
        return _ask_for_factor(request, sign_in, held)
    form = ConfirmForm(request.POST or None)
    if carry_out(form, lambda password: factor_checks.give_password(request, sign_in, password)):
        return HttpResponseRedirect(next_page(request))
    has_provider = settings.TASKBAY_OIDC_ISSUER and sign_in.user.identities.exists()
    provider = settings.TASKBAY_OIDC_NAME if has_provider else ""
    return _page(request, sign_in, "confirm", form=form, provider=provider)


@recently_proved
def add_app(request: HttpRequest, sign_in: SignIn) -> HttpResponse:
    held = factors.factors_of(sign_in.user)
    if any(each.kind == "totp" for each in held):
        return HttpResponseRedirect(next_page(request, "security_settings"))
    form = AppForm(request.POST or None)
    if carry_out(form, lambda code: factors.add_app(request, sign_in, code)):
        return _added(request, is_first=not held)
    secret = mfa.pending_totp_secret()
    url = get_adapter().build_totp_url(sign_in.user, secret)
    return _page(request, sign_in, "add_app", form=form, secret=secret, url=url, qr=qr_code(url))


@recently_proved
def add_passkey(request: HttpRequest, sign_in: SignIn) -> HttpResponse:
    if "options" in request.POST:
        return JsonResponse(mfa.passkey_creation_options(sign_in.user))
    held, form = factors.factors_of(sign_in.user), NewPasskeyForm(request.POST or None)
    if carry_out(form, lambda **given: factors.add_passkey(request, sign_in, **given)):
        return _added(request, is_first=not held)
    return _page(request, sign_in, "add_passkey", form=form)


def _ask_for_factor(
    request: HttpRequest, sign_in: SignIn, held: list[factors.Factor]
) -> HttpResponse:
    # A challenge is made at the press, so that it is the latest one however many tabs are open.
    if "options" in request.POST:
        return JsonResponse(mfa.passkey_request_options(sign_in.user))
    passkey = PasskeyForm(request.POST if "credential" in request.POST else None)
    kinds = {each.kind for each in held}
    code_form = CodeForm if "totp" in kinds else RecoveryCodeForm
    code = code_form(request.POST if "code" in request.POST else None)

    def give_code(code: str) -> None:
        _note_use(request, sign_in, factor_checks.give_code(request, sign_in, code))

    def give_passkey(credential: str) -> None:
        factor_checks.give_passkey(request, sign_in, credential)

    if carry_out(passkey, give_passkey) or carry_out(code, give_code):
        return HttpResponseRedirect(next_page(request))
    if "passkey" not in kinds:
        code.fields["code"].widget.attrs["autofocus"] = True
    return _page(request, sign_in, "give", passkey=passkey, code=code, kinds=kinds)


def _note_use(request: HttpRequest, sign_in: SignIn, kind: Kind) -> None:
    if kind == "recovery_code":
        left = factors.recovery_codes_left(sign_in.user)
        messages.warning(request, f"That recovery code is now used up. You have {left} left.")


def _added(request: HttpRequest, *, is_first: bool) -> HttpResponse:
    onward = next_page(request, "security_settings")
    messages.success(request, "Your second factor is added.")
    return redirect_to_login(onward, "recovery_codes") if is_first else HttpResponseRedirect(onward)


def _page(request: HttpRequest, sign_in: SignIn, name: str, **context: object) -> HttpResponse:
    context |= {
        "sign_in": sign_in,
        "next": next_page(request),
        "passkeys_work": passkeys_work(request),
    }
    return render(request, f"console/accounts/factors/{name}.html", context)
