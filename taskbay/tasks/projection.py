"""Loading the entries that a batch of events can touch, and saving what the fold made of them."""

from collections.abc import Sequence

from django.db.models import Q

from a2ui.limits import LAYOUT_BYTES
from a2ui.messages import Dialect
from taskbay.db import rows
from taskbay.protocol import exactjson
from taskbay.protocol.events import (
    FINISHED,
    PAUSED,
    Artifact,
    ArtifactUpdate,
    Event,
    Snapshot,
    contents_of,
    status_of,
)
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.parts import Part, is_file, join_text, to_stored
from taskbay.tasks import excerpts
from taskbay.tasks.changes import Change, Faults
from taskbay.tasks.fold import surfaces
from taskbay.tasks.fold.content import key_of
from taskbay.tasks.fold.timeline import Memory, Timeline
from taskbay.tasks.models import Chunk, Entry, Kind, Surface, Task

_EDITABLE = (
    *("place", "turn", "key", "name", "description", "size", "checksum"),
    *("streaming", "listed", "draws", "task_id", "cause", "version", "redrawn", "weight"),
)
_CONTENT = ("parts", "excerpt")
_BARE = tuple(field.name for field in Entry._meta.concrete_fields if field.name not in _CONTENT)
_MOST_KEYS = 2000


def load(change: Change, task: Task | None, events: Sequence[Event]) -> Timeline:
    """No content is loaded, since the fold compares fingerprints."""
    memory = Memory(**task.memory) if task else Memory()
    if not task and (earlier := change.faults.get(None)):
        memory.faults = earlier.kept
    in_conversation = {"conversation": change.conversation.pk}
    own = {"task": task.pk} if task else {**in_conversation, "task": None}
    known: dict[int, Entry] = {}

    def read(**where: object) -> None:
        known.update((entry.position, entry) for entry in rows.select(Entry, where, _BARE))

    states = {status.state for status in map(status_of, events) if status}
    pauses = not states.isdisjoint(PAUSED)
    read(**in_conversation, position=memory.positions() | ({memory.question} if pauses else set()))
    keys = {key_of(content) for event in events for content in contents_of(event)} - {""}
    if len(keys) > _MOST_KEYS or (task and change.opens(task) and not task.memory):
        read(**own)
    else:  # Most events add to what was said last, which the memory has already named.
        read(**own, key=keys - {entry.key for entry in known.values()})
        if any(isinstance(event, Snapshot) for event in events):
            read(**own, listed=True)
        if pauses or not states.isdisjoint(FINISHED):
            read(**own, streaming=True)
    activities = {entry.within for entry in known.values() if entry.within}
    read(**in_conversation, position=activities - known.keys())
    timeline = Timeline(change, task, memory, known.values())
    _load_surfaces(timeline, events, pauses=pauses)
    return timeline


def _load_surfaces(timeline: Timeline, events: Sequence[Event], *, pauses: bool) -> None:
    """The task's surfaces and those that the batch names, if it draws or asks anything."""
    conversation = timeline.change.conversation
    contents = [content for event in events for content in contents_of(event)]
    known = (timeline.find(key_of(each)) for event in events for each in _whole_artifacts(event))
    restated = [entry for entry in known if entry and entry.draws]
    draws = restated or any(surfaces.sent_in(content.parts) for content in contents)
    if not (draws or pauses) or not conversation.agent.advertises(*A2UI):
        return
    timeline.draws = True
    names = {name for content in contents for name in surfaces.names_in(content.parts)}
    wanted = Q(entry__task=timeline.task) | Q(dialect=Dialect.SURFACE, name__in=names)
    current = Surface.objects.filter(conversation=conversation, current=True)
    found = current.filter(wanted) if len(names) <= _MOST_KEYS else current
    found = found.select_related("entry", "answer").defer("answer__parts", "answer__metadata")
    timeline.surfaces = list(found.order_by("entry__position"))

    # An artifact that is stated anew is compared with itself, to find the messages that are new.
    stored = Entry.objects.filter(pk__in=[entry.pk for entry in restated]).with_content()
    timeline.stored = {entry.position: entry.content for entry in stored}


def _whole_artifacts(event: Event) -> Sequence[Artifact]:
    match event:
        case Snapshot():
            return event.artifacts
        case ArtifactUpdate() if not event.append:
            return [event.artifact]
    return []


def save(timeline: Timeline) -> None:
    """Write the edited entries, and put the memory on the task for its caller to save."""
    new: list[Entry] = []
    for surface in timeline.redrawn.values():
        surface.entry.weight = min(len(exactjson.dumps(surface.state)), LAYOUT_BYTES)
    for position, entry in timeline.edited.items():
        written, appended = timeline.written.get(position), timeline.appended.get(position)
        if written is not None and entry.kind != Kind.SURFACE:
            entry.set_parts(join_text([*written, *appended]) if appended else written)
        if entry.pk is None:
            entry.appended = ""  # So whoever reads its content looks for no chunks.
            new.append(entry)
        elif written is not None:
            rows.update(entry, (*_EDITABLE, *_CONTENT))
            Chunk.objects.filter(entry=entry).delete()
        elif appended:
            _append(entry, join_text(appended))
        else:
            rows.update(entry, _EDITABLE)
    if new:
        Entry.objects.bulk_create(new)
    for surface in timeline.redrawn.values():
        surface.save()
    change = timeline.change
    change.entries += (each for each in timeline.edited.values() if each.version == change.version)
    if task := timeline.task:
        task.memory = timeline.memory.stored()
    if faults := timeline.memory.faults:
        change.faults[task.pk if task else None] = Faults(task, faults)
    else:
        change.faults.pop(task.pk if task else None, None)


def _append(entry: Entry, parts: Sequence[Part]) -> None:
    was_light = entry.weight <= excerpts.LIGHT
    entry.weight += excerpts.weigh_appended(parts)
    entry.gained_files = any(map(is_file, parts))
    rows.update(entry, _EDITABLE)
    stored = [to_stored(part) for part in parts]
    rows.insert(Chunk, {"entry": entry.pk, "version": entry.version, "parts": stored})
    if was_light and entry.weight > excerpts.LIGHT:
        entry.set_excerpt(Entry.objects.get(pk=entry.pk).content)
        rows.update(entry, ["excerpt"])
