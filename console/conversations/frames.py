"""What has changed in a timeline, as the HTML that static/js/live.js applies."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from uuid import UUID

from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from console.conversations import timeline
from console.conversations.timeline import Item, Scope, Window
from console.rendering.stream import Stream
from console.surfaces.renderer import Sent
from taskbay.db import prepared
from taskbay.protocol.parts import Part, TextPart, continues, from_stored, text_of
from taskbay.tasks.excerpts import PAGE_WEIGHT, weight_read
from taskbay.tasks.models import Chunk, Entry, Kind, Place
from taskbay.tasks.models.entries import EntryQuerySet
from taskbay.timeline.entries import to_draw

# Past this many changed entries, or a page's weight of them, the timeline is sent anew, as far
# back as it is being read.
MOST_CHANGES = 100
_UNSEEN = (Place.HIDDEN, Place.DRAWN)

# These go out thousands of times a second, and a template would cost more than all else together.
_GROW = (
    '<template data-op="grow" data-entry="entry-{}" data-since="{}" data-version="{}">'
    "{}<div data-tail{}>{}</div></template>"
)
_BLOCKS = "<div data-blocks>{}</div>"
_REACH = '<template data-op="reach" data-version="{:d}"></template>'


class Audience(NamedTuple):
    """Viewers who get the same frame. One that has just joined has not had the last."""

    version: int
    may_operate: bool
    joining: bool


@dataclass(slots=True)
class Appended:
    """The parts that an entry has gained, and its version and weight with them."""

    version: int
    weight: int
    parts: list[Part] = field(default_factory=list)


@dataclass(slots=True)
class _Tail:
    """The end of an entry's streaming text, as the viewers have it."""

    position: int
    version: int
    weight: int
    part: TextPart
    stream: Stream

    def takes(self, appended: Appended) -> bool:
        return all(continues(self.part, part) for part in appended.parts)

    def grow(self, appended: Appended) -> SafeString:
        growth = self.stream.add(text_of(appended.parts))
        blocks = growth.blocks and format_html(
            _BLOCKS, format_html_join("", "{}", zip(growth.blocks))
        )
        since, self.version, self.weight = self.version, appended.version, appended.weight
        tail = " data-rtl" if growth.is_rtl else "", growth.tail
        return format_html(_GROW, self.position, since, self.version, blocks or "", *tail)


class Framer:
    """Makes one timeline's frames."""

    def __init__(self) -> None:
        self._version = 0
        self._tails: dict[int, _Tail] = {}
        self._statuses: Mapping[bool, str] = {}
        self._surfaces: dict[int, Sent] = {}

    def frames(
        self, viewing: Scope, audiences: Collection[Audience], oldest: int | None = None
    ) -> dict[Audience, str]:
        """A frame for each audience that has something to be told. Call it inside `snapshot()`."""
        variants = {
            may: viewing if may == viewing.may_operate else replace(viewing, may_operate=may)
            for may in {each.may_operate for each in audiences}
        }
        statuses = {
            may_operate: render_to_string("console/conversations/around.html", {"viewing": variant})
            for may_operate, variant in variants.items()
        }
        versions = {audience.version for audience in audiences}
        if self._version not in versions:
            self._forget()
        changes = {version: self._changes(viewing, version, oldest) for version in versions}

        frames: dict[Audience, str] = {}
        for audience in audiences:
            context = changes[audience.version]
            status = statuses[audience.may_operate]
            if audience.joining or status != self._statuses.get(audience.may_operate):
                context = context | {"status": status}
            if context:
                context = context | {"viewing": variants[audience.may_operate]}
                frame = render_to_string("console/conversations/frame.html", context)
                frames[audience] = frame + _REACH.format(viewing.conversation.version)
        self._surfaces = {pk: sent.next() for pk, sent in self._surfaces.items()}
        self._version, self._statuses = viewing.conversation.version, statuses
        return frames

    def frame_of(self, version: int, appended: Mapping[int, Appended]) -> str | None:
        """The next frame, if all that happened is these appends, by their entries' ids.

        It takes neither a query nor a template. None means that it would: `frames` has to make it.
        """
        for pk, each in appended.items():
            tail = self._tails.get(pk)
            if not (tail and tail.takes(each) and each.weight <= PAGE_WEIGHT):
                return None
            if not tail.stream.is_quick_to_add(text_of(each.parts)):
                return None
        self._version = version
        grown = [self._tails[pk].grow(each) for pk, each in appended.items()]
        return "".join([*grown, _REACH.format(version)]) if grown else ""

    def _forget(self) -> None:
        self._tails.clear()
        self._surfaces.clear()

    def _changes(self, viewing: Scope, version: int, oldest: int | None) -> dict[str, object]:
        if version == viewing.conversation.version:
            return {}
        of_task = [viewing.task.pk] if viewing.task else []
        changed = _changed(version, viewing.conversation.pk, *of_task)
        is_next = version == self._version
        tails = self._take_tails(changed) if is_next else {}
        is_much = len(changed) > MOST_CHANGES or _weight_of_news(changed, tails) > PAGE_WEIGHT
        if is_much or version > viewing.conversation.version:
            if is_next:
                self._forget()
            return {"window": timeline.back_to(viewing, oldest)}

        grown = self._grow(tails, version)
        whole = {entry.pk for entry in changed if entry.place not in _UNSEEN}
        whole -= grown.keys()
        redrawn = to_draw(whole)
        if is_next:
            self._start_tails(redrawn)
        return {
            "removed": [entry for entry in changed if entry.place in _UNSEEN],
            "placed": [self._item(entry, is_next=is_next) for entry in redrawn],
            "grown": grown.values(),
        }

    def _take_tails(self, changed: list[Entry]) -> dict[Entry, _Tail]:
        """Those of entries that were only appended to, and are still shown whole."""
        tails = {entry: tail for entry in changed if (tail := self._tails.pop(entry.pk, None))}
        return {
            entry: tail
            for entry, tail in tails.items()
            if entry.streaming and entry.redrawn <= tail.version and entry.weight <= PAGE_WEIGHT
        }

    def _grow(self, tails: Mapping[Entry, _Tail], version: int) -> dict[int, SafeString]:
        """The entries to which only more of the same text was appended, by their ids."""
        if not tails:
            return {}
        appended = {entry.pk: Appended(entry.version, entry.weight) for entry in tails}
        for chunk in Chunk.objects.filter(entry__in=tails, version__gt=version):
            appended[chunk.entry_id].parts += map(from_stored, chunk.parts)
        grown = {e.pk: tail for e, tail in tails.items() if tail.takes(appended[e.pk])}
        self._tails |= grown
        return {pk: tail.grow(appended[pk]) for pk, tail in grown.items()}

    def _start_tails(self, entries: list[Entry]) -> None:
        for entry in entries:
            last = entry.content[-1] if entry.is_arriving and entry.content else None
            if isinstance(last, TextPart):
                stream = Stream(last)
                stream.add(last.text)
                part = replace(last, text="")
                self._tails[entry.pk] = _Tail(
                    entry.position, entry.version, entry.weight, part, stream
                )

    def _item(self, entry: Entry, *, is_next: bool) -> Item:
        if entry.kind == Kind.ACTIVITY:
            # It comes with its latest step alone. Those that changed are placed one by one.
            return Item(entry, Window(timeline.steps(entry, count=1).items))
        if entry.kind == Kind.SURFACE and is_next:
            return Item(entry, sent=self._surfaces.setdefault(entry.pk, Sent()))
        return Item(entry)


@prepared.select
def _changed(version: int, conversation_id: UUID, *of_task: UUID) -> EntryQuerySet:
    entries = Entry.objects.filter(conversation=conversation_id, version__gt=version)
    entries = entries.filter(task=of_task[0]) if of_task else entries
    # A patch's own message is never on the page, so a burst of them is one change.
    entries = entries.exclude(place=Place.DRAWN, kind=Kind.MESSAGE)
    return entries.defer("parts", "excerpt").order_by()[: MOST_CHANGES + 1]


def _weight_of_news(changed: list[Entry], tails: Mapping[Entry, _Tail]) -> int:
    return sum(
        weight_read(entry.weight, PAGE_WEIGHT) - (tails[entry].weight if entry in tails else 0)
        for entry in changed
        if entry.place not in _UNSEEN
    )
