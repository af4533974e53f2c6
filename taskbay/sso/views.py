import logging

from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from taskbay.sso.provider import Provider

PROVIDER = "sso"

logger = logging.getLogger(__name__)

# allauth lets these through when a provider is down, or answers with something else than it should.
_PROVIDER_FAULTS = (OSError, LookupError, ValueError, TypeError, ImproperlyConfigured)


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """A link leads here. After a form, the CSP would have to name every host on the way."""
    wanted = request.GET.get("next", "")
    next_url = wanted if url_has_allowed_host_and_scheme(wanted, request.get_host()) else None
    provider = get_adapter().get_provider(request, PROVIDER)
    try:
        response: HttpResponse = provider.redirect(request, AuthProcess.LOGIN, next_url)
    except _PROVIDER_FAULTS as error:
        return provider_failed(request, error)
    return response


@never_cache
@require_GET
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    callback = OAuth2CallbackView.adapter_view(Provider(request, provider_id))
    try:
        response: HttpResponse = callback(request)
    except _PROVIDER_FAULTS as error:
        return provider_failed(request, error)
    return response


def provider_failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed.", exc_info=error)
    reason = "The provider could not be reached, or its answer could not be accepted."
    return turn_away(request, f"{reason} Taskbay's log says more.", status=502)


def turn_away(request: HttpRequest, reason: str, status: int = 403) -> HttpResponse:
    return render(request, "console/accounts/sso_failed.html", {"reason": reason}, status=status)
