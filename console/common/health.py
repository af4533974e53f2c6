from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from redis import RedisError

from taskbay.db.health import database_outage
from taskbay.outages import Outage
from taskbay.web.errors import RETRY_SOON


@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    if outage := database_outage():
        return HttpResponse(f"{outage}\n", "text/plain", status=503, headers=RETRY_SOON)
    try:
        cache.has_key("healthz")
    except RedisError:
        # Nearly everything works without it, and a 503 would take every process out of service.
        return HttpResponse(f"degraded: {Outage.REDIS}\n", "text/plain")
    return HttpResponse("ok\n", "text/plain")
