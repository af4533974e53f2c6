"""Settings, under Security: a person's second factors and sessions, and who must have a factor."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from console.accounts.factor_guards import next_page, recently_proved
from console.accounts.forms import SignInPolicyForm
from console.common.guards import SignedInRequest, admin_only, post_only, signed_in
from console.common.refusals import carry_out, explaining
from taskbay.accounts import factor_requirement, factors, sessions
from taskbay.accounts.browsers import browser_name
from taskbay.accounts.models import RequiredOf, SignIn
from taskbay.web.mfa_adapter import passkeys_work


@signed_in
@require_safe
def security(request: SignedInRequest) -> HttpResponse:
    held, key = factors.factors_of(request.user), request.session.session_key
    listed = sorted(sessions.sessions_of(request.user), key=lambda each: each.session_id != key)
    context = {
        "factors": held,
        "has_app": any(each.kind == "totp" for each in held),
        "codes_left": factors.recovery_codes_left(request.user),
        "is_required": factor_requirement.is_required(request.user),
        "passkeys_work": passkeys_work(request),
        "sessions": [(it, browser_name(it.user_agent), it.session_id == key) for it in listed],
    }
    return render(request, "console/accounts/settings/security.html", context)


@signed_in
@post_only
@recently_proved
def remove_factor(request: HttpRequest, sign_in: SignIn, pk: int) -> HttpResponse:
    with explaining(request):
        factors.remove(sign_in, pk)
        messages.success(request, "It is removed, and your other sessions have ended.")
    return redirect("security_settings")


@signed_in
@recently_proved
def recovery_codes(request: HttpRequest, sign_in: SignIn) -> HttpResponse:
    with explaining(request):
        if request.method == "POST":
            factors.replace_recovery_codes(sign_in)
            messages.success(request, "Your earlier recovery codes no longer work.")
            return redirect("recovery_codes")
        codes = factors.view_recovery_codes(sign_in)
        context = {"codes": "\n".join(codes), "next": next_page(request, "security_settings")}
        return render(request, "console/accounts/settings/recovery_codes.html", context)
    return redirect("security_settings")


@signed_in
@post_only
def end_session(request: SignedInRequest, pk: UUID) -> HttpResponse:
    with explaining(request):
        sessions.end_session(request.user, pk)
        messages.success(request, "That session has ended.")
    return redirect("security_settings")


@signed_in
@post_only
def end_other_sessions(request: SignedInRequest) -> HttpResponse:
    own = sessions.find(request.session.session_key)
    sessions.end_sessions(request.user, by=request.user, keep=own)
    messages.success(request, "Your other sessions have ended.")
    return redirect("security_settings")


@admin_only
def policy(request: SignedInRequest) -> HttpResponse:
    initial = {"second_factor": factor_requirement.required_of()}
    form = SignInPolicyForm(request.POST if request.method == "POST" else None, initial=initial)

    def require(second_factor: RequiredOf) -> None:
        factor_requirement.require(second_factor, by=request.user)
        messages.success(request, f"A second factor is required of {second_factor.label.lower()}.")

    if carry_out(form, require):
        return redirect("sign_in_policy")
    context = {"form": form, "without": factor_requirement.without_factor().count()}
    return render(request, "console/accounts/settings/sign_in_policy.html", context)
