from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.guards import SignedInRequest, signed_in
from console.palette import choices
from taskbay.protocol.text import one_line


@signed_in
@require_safe
def palette(request: SignedInRequest) -> HttpResponse:
    query = one_line(request.GET.get("q", ""), 200)
    context = {"choices": choices(request.user, query), "query": query}
    return render(request, "console/palette/choices.html", context)
