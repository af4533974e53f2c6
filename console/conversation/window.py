"""A stretch of a timeline, loaded in a number of queries that does not grow with its length."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from console.conversation.viewing import Viewing
from console.surfaces.drawing import Sent
from taskbay.tasks.models import Entry, Kind, Place
from taskbay.tasks.models.entries import EntryQuerySet

ENTRIES = 50
MOST_ENTRIES = 250
STEPS = 20


@dataclass(frozen=True, slots=True)
class Item:
    entry: Entry
    steps: "Window | None" = None
    sent: Sent | None = None


@dataclass(frozen=True, slots=True)
class Window:
    """Items in order. If there are earlier ones, they are those before position `before`."""

    items: list[Item] = field(default_factory=list)
    before: int | None = None

    @property
    def latest(self) -> Entry | None:
        return self.items[-1].entry if self.items else None


def drawable(entries: EntryQuerySet) -> EntryQuerySet:
    related = ("task__closed_by", "command__user", "command__repetition")
    unused = ("command__parts", "surface__answer__parts", "surface__answer__metadata")
    entries = entries.select_related(*related, "surface__answer__user").defer(*unused)
    return entries.with_content().prefetch_related("approvals")


def back_to(viewing: Viewing, position: int | None) -> Window:
    """The latest entries and, within a limit, all from a position on."""
    since = viewing.entries.in_timeline().filter(position__gte=position or 0)
    wanted = 0 if position is None else since[:MOST_ENTRIES].count()
    return timeline(viewing, count=max(wanted, ENTRIES))


def timeline(viewing: Viewing, before: int | None = None, count: int = ENTRIES) -> Window:
    entries, earlier = _last(viewing.entries.in_timeline(), count, before)
    activities = [entry for entry in entries if entry.kind == Kind.ACTIVITY]
    windows = _short_runs(viewing, [each for each in activities if each.size <= STEPS])
    windows |= {each.position: steps(each) for each in activities if each.size > STEPS}
    return Window([Item(entry, windows.get(entry.position)) for entry in entries], earlier)


def steps(activity: Entry, before: int | None = None, count: int = STEPS) -> Window:
    entries, earlier = _last(Entry.objects.steps_of(activity), count, before)
    return Window([Item(entry) for entry in entries], earlier)


def _short_runs(viewing: Viewing, activities: Sequence[Entry]) -> dict[int, Window]:
    windows = defaultdict[int, Window](Window)
    within = [activity.position for activity in activities]
    for step in drawable(viewing.entries.filter(place=Place.STEP, within__in=within)):
        windows[step.within or 0].items.append(Item(step))
    return dict(windows)


def _last(entries: EntryQuerySet, count: int, before: int | None) -> tuple[list[Entry], int | None]:
    if before is not None:
        entries = entries.filter(position__lt=before)
    found = list(drawable(entries).order_by("-position")[: count + 1])
    shown = found[:count][::-1]
    return shown, shown[0].position if len(found) > count else None
