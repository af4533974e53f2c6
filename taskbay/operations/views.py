from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from taskbay.accounts.models import Scope
from taskbay.accounts.tokens import user_for_token


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not _may_scrape(request):
        message = "Send TASKBAY_METRICS_TOKEN, or an admin's API token, as a bearer token.\n"
        return HttpResponse(message, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    # Most installations are never scraped, and need not load the client library.
    from taskbay.operations.metrics import exposition

    return HttpResponse(exposition(), "text/plain; version=0.0.4; charset=utf-8")


def _may_scrape(request: HttpRequest) -> bool:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        return False
    if constant_time_compare(token, settings.TASKBAY_METRICS_TOKEN):
        return True
    user = user_for_token(token)
    return bool(user and user.is_admin and user.has_scope(Scope.READ))
