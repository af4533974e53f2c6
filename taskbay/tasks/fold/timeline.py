"""The entries that a batch of events works on, and the edits made to them so far."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parts import Part, TextPart, to_stored
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Entry, Kind, Place, Surface, Task


class Fingerprint(NamedTuple):
    """Equal for equal content, however it was cut into chunks. It extends without the content."""

    size: int = 0
    checksum: int = 0

    def plus(self, parts: Iterable[Part]) -> "Fingerprint":
        size, checksum = self
        for part in parts:
            text = (
                part.text
                if isinstance(part, TextPart)
                else exactjson.canonical(to_stored(replace(part, metadata={})))
            )
            # In UTF-16 a pair of surrogates is the same bytes, whether or not a chunk split it.
            units = text.encode("utf-16-le", "surrogatepass")
            size, checksum = size + len(units) // 2, zlib.crc32(units, checksum)
        return Fingerprint(size, checksum)

    def rest_of(self, text: str) -> str | None:
        """What follows, if the text begins with the content that this is of."""
        units, end = text.encode("utf-16-le", "surrogatepass"), self.size * 2
        if len(units) < end or zlib.crc32(units[:end]) != self.checksum:
            return None
        return units[end:].decode("utf-16-le", "surrogatepass")


def fingerprint(parts: Iterable[Part]) -> Fingerprint:
    return Fingerprint().plus(parts)


def fingerprint_of(entry: Entry) -> Fingerprint:
    return Fingerprint(entry.size, entry.checksum)


@dataclass(slots=True)
class Memory:
    """What the rules remember of a task's current turn. Entries are named by position."""

    activity: int = 0
    recent: list[int] = field(default_factory=list)
    has_answer: bool = False
    utterance: str = ""
    drafts: dict[str, int] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    # Plain text in pieces: the first one's entry, how they add up once that is known, the end of
    # the last one, and the short ones that are entries of their own until then.
    first_piece: int = 0
    pieces: str = ""
    last_piece: str = ""
    loose: list[tuple[int, str]] = field(default_factory=list)
    # The parts of an artifact that is a request, for a pause that comes without a message.
    offered: list[JsonObject] = field(default_factory=list)
    # Calls to long-running tools, which a later pause on a confirmation does not repeat.
    long_running: list[JsonObject] = field(default_factory=list)
    # The entry that says that the task completed with no answer.
    empty_outcome: int = 0
    pause: dict[str, str] = field(default_factory=dict)
    pause_answered: bool = False
    # The latest question, even of an earlier turn, and whether the agent may have had an answer.
    question: int = 0
    may_be_answered: bool = False
    # Whether it came without a form, a request, a tool call or a new surface to answer it with.
    is_plain: bool = False
    # Whether anything has been said since that question, or else since this turn began.
    said_more: bool = False
    # The surfaces that were drawn since that question.
    unasked: list[int] = field(default_factory=list)
    # The first turn of a run of unanswered questions that do nothing but patch their surfaces.
    asking_since: int = 0
    # The digest of the last A2UI messages, the way that they came and the surface that got them.
    drawn: str = ""
    drawn_by: str = ""
    drawn_at: int = 0
    # For an artifact, the digests of A2UI messages that were applied and that it does not hold.
    ahead: dict[str, list[str]] = field(default_factory=dict)
    # Rejected A2UI messages, until the agent mends them or can be told: see `faults`.
    faults: list[JsonObject] = field(default_factory=list)
    # For each of the last long artifacts: its position, how many parts it was last stated with, and
    # a checksum of their types, names and metadata, which a fingerprint leaves out.
    labels: list[list[int]] = field(default_factory=list)

    @property
    def is_writing(self) -> bool:
        """Whether statuses or messages may be making up a text."""
        return bool(self.utterance or self.drafts or self.first_piece)

    def stored(self) -> JsonObject:
        """As `Task.memory` has it. What is left out has its default."""
        return {name: value for name in self.__slots__ if (value := getattr(self, name))}

    def positions(self) -> set[int]:
        pieces = self.first_piece, *(position for position, _ in self.loose)
        return {self.activity, self.empty_outcome, *self.recent, *self.drafts.values(), *pieces} - {
            0
        }


class Timeline:
    """Edits entries in memory. `taskbay.tasks.projection` loads them and saves the edits."""

    def __init__(
        self, change: Change, task: Task | None, memory: Memory, known: Iterable[Entry]
    ) -> None:
        self.change = change
        self.task = task
        self.memory = memory
        self.cause = ""
        self.entries = {entry.position: entry for entry in known}
        self._by_key = {entry.key: entry for entry in self.entries.values() if entry.key}
        self.edited: dict[int, Entry] = {}
        self.written: dict[int, Sequence[Part]] = {}
        self.appended: dict[int, list[Part]] = {}
        self._changed: set[int] = set()  # In other ways than by appending.

        # Loaded only for a batch that draws or pauses, from an agent that advertises A2UI.
        self.draws = False
        self.surfaces: list[Surface] = []
        self.stored: Mapping[int, Sequence[Part]] = {}
        self.redrawn: dict[int, Surface] = {}

    @property
    def turn(self) -> int:
        return self.task.turn if self.task else 0

    @property
    def question(self) -> Entry | None:
        """The task's latest. It is loaded only for a batch that pauses the task."""
        return self.entries.get(self.memory.question)

    @property
    def has_only_appended(self) -> bool:
        """To text that is still arriving. It may also have noted the ids of those tokens."""
        changed = (self.entries[position] for position in self._changed)
        grown = ((self.entries[position], parts) for position, parts in self.appended.items())
        return all(map(_is_new_note, changed)) and all(e.streaming and parts for e, parts in grown)

    def find(self, key: str) -> Entry | None:
        return self._by_key.get(key)

    def add(self, kind: Kind, place: Place, parts: Sequence[Part] = (), **fields: Any) -> Entry:
        """A new entry at the end. It takes its key over from any older one."""
        within = self._open_activity().position if place is Place.STEP else None
        entry = Entry(
            conversation=self.change.conversation,
            task=self.task,
            position=self.change.next_position(),
            within=within,
            turn=self.turn,
            kind=kind,
            place=Place.HIDDEN,
            **fields,
        )
        self.entries[entry.position] = entry
        if older := self.find(entry.key):
            self.forget(older)
        if entry.key:
            self._by_key[entry.key] = entry
        self.write(entry, parts)
        self.move(entry, place)
        if place in (Place.MAIN, Place.QUESTION):
            self.memory.activity = 0
        return entry

    def write(self, entry: Entry, parts: Sequence[Part]) -> None:
        self.written[entry.position] = parts
        self.appended.pop(entry.position, None)
        self.memory.said_more |= bool(parts)
        entry.size, entry.checksum = fingerprint(parts)
        entry.cause = self.cause
        self.touch(entry)

    def append(self, entry: Entry, parts: Sequence[Part]) -> None:
        self.appended.setdefault(entry.position, []).extend(parts)
        self.memory.said_more |= bool(parts)
        entry.size, entry.checksum = fingerprint_of(entry).plus(parts)
        entry.cause = self.cause
        entry.version = self.change.version
        self.edited[entry.position] = entry

    def parts_of(self, entry: Entry) -> list[Part]:
        """For an artifact that draws, and that this batch states anew."""
        base = self.written.get(entry.position, self.stored.get(entry.position, ()))
        return [*base, *self.appended.get(entry.position, ())]

    def redraw(self, surface: Surface) -> None:
        self.redrawn[surface.entry.position] = surface
        self.touch(surface.entry)

    def move(self, entry: Entry, place: Place) -> None:
        gain = (place == Place.STEP) - (entry.place == Place.STEP)
        self.set(entry, place=place)
        if gain and entry.within:
            activity = self.entries[entry.within]
            size = activity.size + gain
            self.set(activity, size=size, place=Place.MAIN if size else Place.HIDDEN)

    def forget(self, entry: Entry) -> None:
        """Its sender's id no longer names it. That alone is nothing to draw or to index."""
        del self._by_key[entry.key]
        entry.key = ""
        self._changed.add(entry.position)
        self.edited[entry.position] = entry

    def set(self, entry: Entry, **fields: object) -> None:
        for name, value in fields.items():
            if getattr(entry, name) != value:
                setattr(entry, name, value)
                self.touch(entry)

    def touch(self, entry: Entry) -> None:
        entry.version = entry.redrawn = self.change.version
        self._changed.add(entry.position)
        self.edited[entry.position] = entry

    def _open_activity(self) -> Entry:
        if not self.memory.activity:
            self.memory.activity = self.add(Kind.ACTIVITY, Place.HIDDEN).position
        return self.entries[self.memory.activity]


def _is_new_note(entry: Entry) -> bool:
    is_empty = entry.place == Place.HIDDEN and not (entry.size or entry.name or entry.within)
    return not entry.pk and entry.kind == Kind.MESSAGE and is_empty and not entry.is_from_user
