"""A conversation's files in one list, newest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.common.pagination import PAGE_SIZE, Page
from console.rendering.bodies import source_of
from console.rendering.names import name_of
from taskbay.db.reads import snapshot
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, is_file
from taskbay.tasks.models import Conversation, Entry, Place
from taskbay.timeline.files import holders_page
from taskbay.timeline.wording import byline_of


@dataclass(frozen=True, slots=True)
class Row:
    """A file. Without an index, it stands for all of an entry that is too large to go through."""

    entry: Entry
    sender: str
    name: str
    size: int | None = None
    index: int | None = None

    @property
    def position(self) -> int | None:
        """A step is folded away, so it is shown by its activity."""
        return self.entry.within if self.entry.place == Place.STEP else self.entry.position


@signed_in
@require_safe
@snapshot()
def files(request: SignedInRequest, pk: UUID) -> HttpResponse:
    readable = Conversation.objects.readable_by(request.user).select_related("agent")
    conversation = get_object_or_404(readable, pk=pk)
    try:
        before = int(after[:18]) if (after := request.GET.get("after")) else None
    except ValueError:
        raise BadRequest("That is not a page of this list.") from None
    read, last = holders_page(request.user, conversation, before, PAGE_SIZE)
    rows = [row for each in read for row in _rows(each, byline_of(each, conversation.agent).who)]
    context = {"conversation": conversation, "page": Page(rows, str(last or ""))}
    return render(request, "console/conversations/files.html", context)


def _rows(entry: Entry, sender: str) -> Iterator[Row]:
    for index, part in entry.shown_parts:
        if is_file(part):
            yield Row(entry, sender, name_of(part, entry, index), _size(part, entry), index)
    if entry.is_excerpt:
        yield Row(entry, sender, f"All of a large {entry.kind}, which may have more files")


def _size(part: Part, entry: Entry) -> int | None:
    if isinstance(part, FilePart):
        return part.size
    if isinstance(part, TextPart | DataPart) and not entry.is_excerpt:
        return len(source_of(part).encode(errors="backslashreplace"))
    return None
