"""Other views of one part. Each is made on request, and none is stored."""

from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.rendering import files, parts, sanitizer
from console.rendering.details import explain
from console.rendering.limits import PAGE_WEIGHT, PastLimit
from console.rendering.originals import originals
from console.rendering.parts import PartContext
from console.rendering.view_selection import View
from taskbay.db.reads import snapshot
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, UnknownPart
from taskbay.tasks.models import Entry, Event, Place
from taskbay.web.bodies import INERT_HEADERS

PREVIEW_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'none'; base-uri 'none';"
    " frame-ancestors 'self'; sandbox"
)


@signed_in
@require_safe
@snapshot()
def part(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    _, part, setting = _find(request, pk, index)
    name = request.GET.get("view", "auto")
    if name not in ("auto", *View):
        raise BadRequest(f"`view` must be one of auto, {', '.join(View)}.")
    return HttpResponse(parts.draw(part, setting, None if name == "auto" else View(name)))


@signed_in
@require_safe
@snapshot()
def details(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    entry, part, setting = _find(request, pk, index)
    events = Event.objects.readable_by(request.user)
    causes = events.filter(conversation=entry.conversation_id, digest=entry.cause)
    original = next(iter(originals(causes.order_by("pk"), 1)), None)
    context = {"part": part, "explanation": explain(part, setting), "original": original}
    return HttpResponse(render_to_string("console/rendering/details.html", context))


@signed_in
@require_safe
def preview_dialog(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    _, _, setting = _find(request, pk, index)
    return HttpResponse(
        render_to_string("console/rendering/preview_dialog.html", {"setting": setting})
    )


@signed_in
@require_safe
@snapshot()
def preview(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    """A document of its own, since a `srcdoc` would inherit the page's policy and lose its CSS."""
    source = _source(_find(request, pk, index)[1])
    context: dict[str, object]
    try:
        context = {"html": sanitizer.preview(source)}
    except PastLimit as limit:
        context = {"limit": limit, "source": source}
    headers = {"Content-Security-Policy": PREVIEW_POLICY, "Referrer-Policy": "no-referrer"}
    return HttpResponse(
        render_to_string("console/rendering/preview.html", context), headers=headers
    )


@signed_in
@require_safe
@snapshot()
def download(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    entry, part, setting = _find(request, pk, index)
    if entry.is_excerpt:
        return redirect(entry.download_url())
    name = f"{setting.element_id}.{'txt' if isinstance(part, TextPart) else 'json'}"
    headers = {"Content-Disposition": str(content_disposition_header(True, name))}
    # A lone surrogate becomes its JSON escape.
    content = _source(part).encode(errors="backslashreplace")
    return HttpResponse(content, headers=INERT_HEADERS | headers)


@signed_in
@require_safe
@snapshot()
def pages(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    """A PDF's pages, or no content while they are being made."""
    _, part, _ = _find(request, pk, index)
    if not (isinstance(part, FilePart) and (document := files.document_of(part))):
        raise Http404
    if document.due_at:
        return HttpResponse(status=204)
    return render(request, "console/rendering/pages.html", {"document": document})


def _entry(request: SignedInRequest, pk: int) -> Entry:
    readable = Entry.objects.readable_by(request.user)
    return get_object_or_404(readable.with_content(PAGE_WEIGHT), pk=pk)


def _find(request: SignedInRequest, pk: int, index: int) -> tuple[Entry, Part, PartContext]:
    entry = _entry(request, pk)
    if index >= len(entry.content):
        raise Http404
    setting = PartContext(
        entry_id=pk,
        index=index,
        from_user=entry.is_from_user,
        in_step=entry.place == Place.STEP,
        streaming=entry.is_arriving and index == len(entry.content) - 1,
        on_task_page="task" in request.GET,
    )
    return entry, entry.content[index], setting


def _source(part: Part) -> str:
    if not isinstance(part, TextPart | DataPart | UnknownPart):
        raise Http404
    return parts.source_of(part)
