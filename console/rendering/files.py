"""How an archived file is shown. Its bytes decide; a label only settles what they leave open."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from artifacts import documents, pcm, store, text_files
from artifacts.models import Document, Kind
from console.common.fragments import fragments
from console.rendering import sanitizer, tables
from console.rendering.limits import MAX_BYTES, PastLimit
from console.rendering.part_context import PartContext
from taskbay.protocol.parts import FilePart, Part

# What an entry's page waits for. Its further files are fetched as they come into view.
BYTES_WITH_PAGE = 100_000
FILES_WITH_PAGE = 10

_PLAYERS = {
    "image": ("png", "apng", "jpeg", "gif", "webp", "avif"),
    "audio": ("mpeg", "wav", "wave", "x-wav", "flac", "x-flac", "aac", "mp4", "ogg", "x-m4a"),
    "video": ("mp4", "webm", "ogg", "quicktime", "x-m4v"),
}
_INLINE = {f"{view}/{name}": view for view, names in _PLAYERS.items() for name in names}
_INLINE |= {"application/ogg": "audio", "application/pdf": "pdf"}
# Samples, which have no signature, often begin like a frame of these.
_BARELY_SIGNED = ("", "audio/mpeg", "audio/aac")


@dataclass(frozen=True, slots=True)
class Showing:
    view: str
    reason: str
    decoded: text_files.Decoded | None = None
    # Said on the card, where a person would have expected more than a download.
    caveat: str = ""
    samples: pcm.Format | None = None

    @property
    def table(self) -> tables.Table | None:
        return tables.try_parse(self.decoded.text)[0] if self.decoded else None


def _card(reason: str) -> Showing:
    return Showing("file", reason, caveat=reason)


OUT_OF_REACH = _card("Not shown here, since the file store cannot be read.")


def showing_of(part: FilePart, setting: PartContext | None = None) -> Showing:
    try:
        return examine(part, setting or PartContext(entry_id=0, index=0))
    except OSError:
        return OUT_OF_REACH


def is_read_as_text(part: FilePart) -> bool:
    return text_files.is_text(part) and 0 < part.size <= MAX_BYTES and not documents.kind_of(part)


def deferred_among(parts: Mapping[int, Part]) -> set[int]:
    """The indexes of the text files and office documents that their page does not wait for."""
    deferred, room, places = set(), BYTES_WITH_PAGE, FILES_WITH_PAGE
    for index, part in parts.items():
        if isinstance(part, FilePart) and (
            is_read_as_text(part) or documents.kind_of(part) is Kind.OFFICE
        ):
            if places and part.size <= room:
                room, places = room - part.size, places - 1
            else:
                deferred.add(index)
    return deferred


def examine(part: FilePart, setting: PartContext) -> Showing:
    """Raises `OSError`."""
    if setting.is_deferred:
        return Showing("file", "It has yet to come into view.")
    if kind := documents.kind_of(part):
        view = "pdf" if kind is Kind.PDF else "document"
        return Showing(view, f"Its bytes are {part.detected_type or 'a document'}.")
    if is_read_as_text(part):
        # A text may begin like a signature, as `GIFT` does. Then only its bytes can vouch for it.
        declared = "" if part.detected_type in _INLINE else text_files.declared_charset(part)
        if decoded := text_files.decode(store.read_all(part.digest), declared, setting.charset):
            return Showing("text", "It is declared or named as text.", decoded)
    return _as_media(part) or _as_download(part)


def _as_media(part: FilePart) -> Showing | None:
    if part.detected_type in _BARELY_SIGNED and (samples := pcm.format_of(part)):
        caveat = f"Played at {samples.rate:,} Hz, since it names no rate." * samples.is_assumed
        return Showing("audio", "It is declared or named as raw PCM.", None, caveat, samples)
    if not (view := _INLINE.get(part.detected_type)):
        return None
    family = part.declared_type.partition("/")[0]
    if view in ("audio", "video") and family in ("audio", "video"):  # One container holds either.
        view = family
    return Showing(view, f"Its bytes are {part.detected_type}.")


def _as_download(part: FilePart) -> Showing:
    if part.size and text_files.is_text(part):
        cause = "it is larger than 1 MB" if part.size > MAX_BYTES else "its bytes are not text"
        return _card(f"Not shown here, since {cause}.")
    if part.declared_type in _INLINE or part.declared_type in documents.OFFICE_TYPES:
        return _card(f"Not shown here, since its bytes are not {part.declared_type}.")
    return Showing("file", "Only text, images, audio, video and documents are shown. SVG never is.")


def document_of(part: FilePart) -> Document | None:
    found = Document.objects.filter(blob=part.digest).defer("content", "words")
    return found.prefetch_related("pages").first()


def draw_document(document: Document | None, setting: PartContext) -> SafeString | None:
    """None until a job has read it. A PDF that is being read again still has its pages."""
    if not document or (document.due_at and not document.pages.all()):
        return None
    if document.kind != Kind.OFFICE or document.problem:
        return render_to_string("console/rendering/pages.html", {"document": document})
    return fragments.get(f"{document.pk} {setting!r}", lambda: _draw_office(document, setting))


def _draw_office(document: Document, setting: PartContext) -> SafeString:
    if (sheets := document.content.get("sheets")) is not None:
        shown = [sheet | {"table": tables.of_rows(sheet["rows"])} for sheet in sheets]
        context = {"sheets": shown, "count": document.page_count, "setting": setting}
        return render_to_string("console/rendering/sheets.html", context)
    html = None
    with suppress(PastLimit):
        html = sanitizer.inline(document.content["html"])
    return render_to_string("console/rendering/word.html", {"html": html, "document": document})
