from dataclasses import replace

from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.search.excerpts import excerpt_of
from console.search.palette import choices
from taskbay.db.reads import snapshot
from taskbay.protocol.text import one_line
from taskbay.search.queries import LONGEST_QUERY, NEWEST, find
from taskbay.search.terms import wanted_by
from taskbay.timeline.badges import awaiting_approval


@require_safe
@signed_in
@snapshot()
def search(request: SignedInRequest) -> HttpResponse:
    query = one_line(request.GET.get("q", ""), LONGEST_QUERY)
    try:
        before = int(request.GET.get("after", "")[:18] or NEWEST)
    except ValueError:
        raise BadRequest("That is not a page of this list.") from None
    page = find(request.user, query, before)
    awaiting = awaiting_approval(hit.subject for hit in page.items)
    wanted = wanted_by(query)
    hits = [
        replace(hit, excerpt=excerpt_of(hit.text, wanted, is_markdown=hit.is_markdown))
        for hit in page.items
    ]
    context = {"query": query, "page": replace(page, items=hits), "awaiting": awaiting}
    context["subjects"] = [hit.subject for hit in hits]
    return render(request, "console/search/page.html", context)


@signed_in
@require_safe
def palette(request: SignedInRequest) -> HttpResponse:
    query = one_line(request.GET.get("q", ""), 200)
    context = {"choices": choices(request.user, query), "query": query}
    return render(request, "console/search/palette/choices.html", context)
