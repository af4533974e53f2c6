"""A task as it was after each of its events.

The stored projection only knows the present, in which a later turn may have rewritten a run's
answer. So a run folds the ledger again, in memory and by the same rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from taskbay.agents.models import Agent
from taskbay.protocol.events import Event
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.parts import Part
from taskbay.tasks.changes import Change
from taskbay.tasks.excerpts import weigh_appended
from taskbay.tasks.fold.events import apply
from taskbay.tasks.fold.timeline import Memory, Timeline
from taskbay.tasks.models import Conversation, Entry, Kind, Task


@dataclass(frozen=True, slots=True)
class Edit:
    """What one event did to an entry. With no parts appended, it may still have moved."""

    entry: Entry
    parts: Sequence[Part]
    replaces: bool


class History:
    """Nothing here is ever saved. Without a stored task, the events are direct messages."""

    def __init__(self, agent: Agent, stored: Task | None) -> None:
        self.task = stored and Task(pk=stored.pk, agent=agent, followed=agent.is_called)
        self._timeline = Timeline(Change(Conversation()), self.task, Memory(), ())
        self._parts: dict[int, list[Part]] = {}
        self.weight = 0  # Of all the parts that it holds.
        self._timeline.draws, self._timeline.stored = agent.advertises(*A2UI), self._parts

    def parts_of(self, entry: Entry) -> Sequence[Part]:
        return self._parts[entry.position]

    def is_draft(self, entry: Entry) -> bool:
        return entry.position in self._timeline.memory.drafts.values()

    def advance(self, event: Event, *, own: bool) -> list[Edit]:
        timeline = self._timeline
        apply(timeline, event, own=own)
        edits = []
        for position, entry in sorted(timeline.edited.items()):
            replaces = position in timeline.written
            parts = [*timeline.written.pop(position, ()), *timeline.appended.pop(position, ())]
            if replaces:
                self._parts[position] = []
                self.weight -= entry.weight
                entry.weight = 0
            gain = weigh_appended(parts) if parts else 0
            entry.weight, self.weight = entry.weight + gain, self.weight + gain
            self._parts[position] += parts
            if self.task and entry is self.task.question:
                entry.content = tuple(self._parts[position])
            if entry.kind != Kind.SURFACE:
                edits.append(Edit(entry, parts, replaces))
        timeline.edited.clear()
        return edits
