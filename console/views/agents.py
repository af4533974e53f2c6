from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.guards import SignedInRequest, signed_in
from taskbay.agents.models import Agent


@require_safe
@signed_in
def agents(request: SignedInRequest) -> HttpResponse:
    return render(
        request, "console/agents/list.html", {"agents": Agent.objects.readable_by(request.user)}
    )
