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
from console.conversations.wording import byline_of
from console.rendering.bodies import source_of
from console.rendering.limits import PAGE_WEIGHT
from console.rendering.names import name_of
from taskbay.db.budgets import count_fitting
from taskbay.db.reads import snapshot
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, is_file
from taskbay.search.index import UNSEEN
from taskbay.tasks.excerpts import weight_read
from taskbay.tasks.models import Conversation, Entry, Place
from taskbay.tasks.models.entries import EntryQuerySet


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
    entries = Entry.objects.readable_by(request.user).filter(file_holder__conversation=pk)
    if after := request.GET.get("after"):
        try:
            entries = entries.filter(file_holder__position__lt=int(after[:18]))
        except ValueError:
            raise BadRequest("That is not a page of this list.") from None
    context = {"conversation": conversation, "page": _page(entries, conversation)}
    return render(request, "console/conversations/files.html", context)


def _page(entries: EntryQuerySet, conversation: Conversation) -> Page[Row]:
    """An entry's files stay together. Each part has a weight, so that bounds their number too."""
    newest = entries.exclude(place__in=UNSEEN).order_by("-file_holder__position")
    weights = dict(newest.values_list("pk", "weight")[: PAGE_SIZE + 1])
    count = count_fitting((weight_read(w, PAGE_WEIGHT) for w in weights.values()), PAGE_WEIGHT)
    shown = Entry.objects.filter(pk__in=list(weights)[: min(count, PAGE_SIZE)])
    shown = shown.select_related("command__user").defer("command__parts", "command__metadata")
    read = list(shown.with_content(PAGE_WEIGHT).order_by("-position"))
    rows = [row for each in read for row in _rows(each, byline_of(each, conversation.agent).who)]
    return Page(rows, str(read[-1].position) if len(read) < len(weights) else "")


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
