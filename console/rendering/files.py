"""How an archived file is shown. Its bytes decide; a label only settles what they leave open."""

from dataclasses import dataclass

from artifacts import store
from artifacts.models import PDF, Document
from console.rendering import tables
from console.rendering.limits import MAX_BYTES
from console.rendering.view_selection import View, declared_view
from taskbay.protocol.parts import FilePart

_PLAYERS = {
    "image": ("png", "apng", "jpeg", "gif", "webp", "avif"),
    "audio": ("mpeg", "wav", "wave", "x-wav", "flac", "x-flac", "aac", "mp4", "ogg", "x-m4a"),
    "video": ("mp4", "webm", "ogg", "quicktime", "x-m4v"),
}
_INLINE = {f"{view}/{name}": view for view, names in _PLAYERS.items() for name in names}
_INLINE |= {"application/ogg": "audio", PDF: "pdf"}


@dataclass(frozen=True, slots=True)
class Showing:
    view: str
    reason: str
    table: tables.Table | None = None
    # Said on the card, where a person would have expected more than a download.
    caveat: str = ""


def showing_of(part: FilePart) -> Showing:
    family = part.declared_type.partition("/")[0]
    is_named_csv = part.filename.lower().endswith((".csv", ".tsv"))
    is_csv = is_named_csv or declared_view(part.declared_type[:200]) is View.CSV
    as_table = _table(part) if is_csv else None
    # A header may begin like a signature, as `GIFT` does.
    if as_table and as_table.table:
        return as_table
    if view := _INLINE.get(part.detected_type):
        # One container holds either.
        if view in ("audio", "video") and family in ("audio", "video"):
            view = family
        return Showing(view, f"Its bytes are {part.detected_type}.")
    if as_table:
        return as_table
    if part.declared_type in _INLINE:
        return _card(f"Not shown here, since its bytes are not {part.declared_type}.")
    return Showing("file", "Only images, audio, video, PDF and CSV are shown. SVG never is.")


def document_of(part: FilePart) -> Document | None:
    return Document.objects.filter(blob=part.digest).prefetch_related("pages").first()


def _table(part: FilePart) -> Showing:
    if part.size > MAX_BYTES:
        return _card("Not shown as a table, since it is larger than 1 MB.")
    try:
        table = tables.parse(tables.decode(store.read_all(part.digest)))
    except tables.NotATable as problem:
        return _card(f"Not shown as a table, since {problem}.")
    except OSError:
        return _card("Not shown as a table, since the file store cannot be read.")
    return Showing("csv", "It is declared or named as CSV, and its content fits that.", table)


def _card(reason: str) -> Showing:
    return Showing("file", reason, caveat=reason)
