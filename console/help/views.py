from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.help import manual


@signed_in
@require_safe
def index(request: SignedInRequest) -> HttpResponse:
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
    }
    return render(request, "console/help/page.html", context)


@signed_in
@require_safe
def picture(request: SignedInRequest, slug: str) -> HttpResponse:
    path = manual.directory() / "images" / f"{slug}.png"
    if not path.is_file():
        raise Http404
    return HttpResponse(path.read_bytes(), "image/png")
