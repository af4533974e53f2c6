"""Other views of one part, its downloads, and what a job has drawn for it."""

from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from artifacts import documents, text_files
from console.common.guards import SignedInRequest, signed_in
from console.rendering import bodies, diagrams, files, names, parts, sanitizer
from console.rendering.details import explain
from console.rendering.limits import PastLimit
from console.rendering.originals import originals
from console.rendering.part_context import PartContext
from console.rendering.view_selection import View, declared_view
from taskbay.db.reads import snapshot
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, UnknownPart, UrlPart
from taskbay.protocol.text import without_codes
from taskbay.tasks import pieces
from taskbay.tasks.excerpts import PAGE_WEIGHT
from taskbay.tasks.models import Entry, Event, Place
from taskbay.web.bodies import INERT_HEADERS, saved_as
from taskbay.web.streams import in_pieces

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
    source = _source(*_find(request, pk, index)[1:])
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
def download(request: SignedInRequest, pk: int, index: int) -> HttpResponseBase:
    entry, part, setting = _find(request, pk, index)
    name = names.name_of(part, entry, index)
    if isinstance(part, FilePart):
        return redirect(f"{part.url}?{urlencode({'filename': name})}")
    return _uncut(entry, index, name) if entry.is_excerpt else _inert(_source(part, setting), name)


@signed_in
@require_safe
@snapshot()
def text(request: SignedInRequest, pk: int, index: int) -> HttpResponseBase:
    """For the clipboard: in UTF-8, whatever a file's own charset is."""
    entry, part, setting = _find(request, pk, index)
    name = names.name_of(part, entry, index)
    if entry.is_excerpt and not isinstance(part, FilePart):
        return _uncut(entry, index, name)
    return _inert(without_codes(_source(part, setting)), name)


@signed_in
@require_safe
def pages(request: SignedInRequest, pk: int, index: int) -> HttpResponse:
    """A document's pages, sheets or text, or no content while a job is reading it."""
    _, part, setting = _find(request, pk, index)
    if not (isinstance(part, FilePart) and (kind := documents.kind_of(part))):
        raise Http404
    drawn = files.draw_document(documents.request(part.digest, kind), setting)
    return HttpResponse(drawn) if drawn else HttpResponse(status=204)


@signed_in
@require_safe
def diagram(request: SignedInRequest, pk: int, index: int, digest: str) -> HttpResponse:
    """Likewise for one of the part's diagrams, by the digest of its source."""
    entry = get_object_or_404(Entry.objects.readable_by(request.user).defer("parts"), pk=pk)
    if not (document := diagrams.find(entry, digest)):
        _, part, setting = _find(request, pk, index)
        is_mermaid = declared_view(text_files.type_of(part)) is View.DIAGRAM
        sources = diagrams.sources_in(_source(part, setting), setting, is_mermaid=is_mermaid)
        if digest not in sources:
            raise Http404
        document = diagrams.request(entry, sources[digest])
    if document.due_at:
        return HttpResponse(status=204)
    context = {"image": document.pages.first(), "problem": document.problem}
    return HttpResponse(render_to_string("console/rendering/diagram.html", context))


def _entry(request: SignedInRequest, pk: int) -> Entry:
    readable = Entry.objects.readable_by(request.user)
    return get_object_or_404(readable.with_content(PAGE_WEIGHT), pk=pk)


def _find(request: SignedInRequest, pk: int, index: int) -> tuple[Entry, Part, PartContext]:
    entry = _entry(request, pk)
    if index >= len(entry.content):
        raise Http404
    if (charset := request.GET.get("charset", "")) not in ("", *text_files.CHARSETS):
        raise BadRequest(f"`charset` must be one of {', '.join(text_files.CHARSETS)}.")
    setting = PartContext(
        entry_id=pk,
        index=index,
        from_user=entry.is_from_user,
        in_step=entry.place == Place.STEP,
        streaming=entry.is_arriving and index == len(entry.content) - 1,
        on_task_page="task" in request.GET,
        charset=charset,
    )
    return entry, names.named(entry.content[index], entry, index), setting


def _source(part: Part, setting: PartContext) -> str:
    match part:
        case TextPart() | DataPart() | UnknownPart():
            return bodies.source_of(part)
        case UrlPart(url):
            return url
        case FilePart() if decoded := files.showing_of(part, setting).decoded:
            return decoded.text
    raise Http404


def _inert(text: str, name: str) -> HttpResponse:
    # A lone surrogate becomes its JSON escape.
    content = text.encode(errors="backslashreplace")
    return HttpResponse(content, headers=INERT_HEADERS | saved_as(name))


def _uncut(entry: Entry, index: int, name: str) -> StreamingHttpResponse:
    """One part of an entry that is too large to be read at once."""
    content = in_pieces(pieces.as_text(entry, index))
    return StreamingHttpResponse(content, headers=INERT_HEADERS | saved_as(name))
