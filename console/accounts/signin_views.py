from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView, redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from console.accounts.forms import FirstAdminForm, SignInForm
from console.common.guards import SignedInRequest, admin_only, post_only, referring_page, turn_away
from taskbay.accounts import sessions, users
from taskbay.accounts.models import User
from taskbay.accounts.signin import attempted_username


class SignIn(LoginView):
    template_name = "console/accounts/login.html"
    form_class = SignInForm

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Every page sends a session that owes its second factor here, as it does a stranger."""
        # After a reset, the person who is to sign in is not the one whom the session knows.
        onward = None if "reset" in request.GET else self.on_to_factor()
        return onward or super().get(request, *args, **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        onward = super().form_valid(form)
        return self.on_to_factor() or onward

    def on_to_factor(self) -> HttpResponse | None:
        if not sessions.owes_factor(self.request.session.session_key):
            return None
        return redirect_to_login(self.get_success_url(), "second_factor")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        provider = settings.TASKBAY_OIDC_NAME if settings.TASKBAY_OIDC_ISSUER else ""
        nobody_yet = not User.objects.exists()
        return super().get_context_data(nobody_yet=nobody_yet, provider=provider, **kwargs)


@never_cache
@post_only
def sign_out(request: HttpRequest) -> HttpResponse:
    """Stands in for Django admin's too, so that there is one way out."""
    return _dropping_drafts(LogoutView.as_view()(request))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """A token goes stale when anyone signs in, and its cookie may go with the session's."""
    if "HX-Request" in request.headers:
        return turn_away(request)
    route = request.resolver_match and request.resolver_match.url_name
    page = referring_page(request)
    if request.user.is_authenticated:
        # Several tabs were waiting at the sign-in page, and another was first.
        if route == "login" and attempted_username(request, None) == request.user.folded_username:
            return redirect(SignIn(request=request).get_success_url())
    elif route == "login" and (onward := SignIn(request=request).on_to_factor()):
        return onward
    elif page and route in ("logout", "admin_logout"):
        return _dropping_drafts(redirect("login"))
    elif page and route not in ("login", "setup"):
        return turn_away(request)
    return render(request, "403_csrf.html", {"page": page}, status=403)


def _dropping_drafts(response: HttpResponse) -> HttpResponse:
    """drafts.js empties its store on seeing this cookie. Clear-Site-Data would need HTTPS."""
    response.set_cookie("signed_out", "1", timedelta(days=7), samesite="Lax")
    return response


def admin_sign_in(request: HttpRequest) -> HttpResponse:
    """Stands in for Django admin's own form, so that there is one way in."""
    if request.user.is_authenticated and not request.user.is_staff:
        raise PermissionDenied
    return redirect_to_login(request.GET.get("next") or reverse("admin:index"))


@admin_only
def admin_password(request: SignedInRequest) -> HttpResponse:
    """Stands in for Django admin's own form, which would leave no audit record."""
    return redirect("admin:auth_user_password_change", request.user.pk)


@never_cache
@sensitive_post_parameters()
def setup(request: HttpRequest) -> HttpResponse:
    if not users.may_set_up(request.GET.get("token", "")):
        return render(request, "console/accounts/setup_closed.html", status=403)
    form = FirstAdminForm(request.POST or None)
    if not form.is_valid():
        return render(request, "console/accounts/setup.html", {"form": form})
    user = users.add_first_admin(form.cleaned_data["username"], form.cleaned_data["password1"])
    if not user:
        return render(request, "console/accounts/setup_closed.html", status=403)
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect("agents")
