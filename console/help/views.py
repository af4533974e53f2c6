from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.help import manual, moved, search
from taskbay.protocol.text import one_line
from taskbay.search.terms import excerpt

MOST_RESULTS = 30


@signed_in
@require_safe
def index(request: SignedInRequest) -> HttpResponse:
    if query := one_line(request.GET.get("q", ""), 200):
        found, stems = search.find(query)[:MOST_RESULTS], search.stems_of(query)
        hits = [(section, excerpt(section.text, stems)) for section in found]
        return render(request, "console/help/results.html", {"query": query, "hits": hits})
    context = {"title": "Help", "html": manual.rendered(manual.INDEX).html}
    return render(request, "console/help/page.html", context)


@signed_in
@require_safe
def page(request: SignedInRequest, slug: str) -> HttpResponse:
    if slug not in manual.pages():
        raise Http404
    rendered = manual.rendered(slug)
    context = {
        "title": manual.pages()[slug].title,
        "html": rendered.html,
        "headings": rendered.sections,
        "moved": moved.SECTIONS.get(slug),
    }
    return render(request, "console/help/page.html", context)


@signed_in
@require_safe
def picture(request: SignedInRequest, slug: str) -> HttpResponse:
    path = manual.directory() / "images" / f"{slug}.png"
    if not path.is_file():
        raise Http404
    return HttpResponse(path.read_bytes(), "image/png")
