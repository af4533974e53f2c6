"""The public keys with which agents check who sent a message."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from taskbay.agents import identity


@require_safe
@cache_control(public=True, max_age=identity.CACHE_SECONDS)
def key_set(request: HttpRequest) -> JsonResponse:
    return JsonResponse(identity.key_set())
