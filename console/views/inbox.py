from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.guards import SignedInRequest, signed_in
from console.inbox import items_of, waiting_for
from console.paging import page_of
from taskbay.agents.models import Agent


@require_safe
@signed_in
def inbox(request: SignedInRequest) -> HttpResponse:
    page = page_of(waiting_for(request.user), "updated_at", request.GET.get("after", ""))
    context = {
        "page": page,
        "items": items_of(page.items, request.user),
        "has_agents": Agent.objects.readable_by(request.user).exists,
    }
    return render(request, "console/inbox.html", context)
