"""What an agent says during a run: its answer as text, and all else as CUSTOM events."""

from collections.abc import Iterator, Sequence

from ag_ui.core import BaseEvent, CustomEvent

from agui.history import Edit, History
from agui.text_events import Speech
from taskbay.protocol.events import ArtifactUpdate, Event
from taskbay.protocol.parts import Part, TextPart, continues, join_text, text_of
from taskbay.protocol.serializer import write_part
from taskbay.tasks.fold.content import ASIDE, key_of
from taskbay.tasks.models import Entry, Kind, Place

_SHOWN = (Place.MAIN, Place.DRAWN)


class _Paragraphs:
    """An artifact's texts as one message: chunks are joined, and a blank line parts two texts."""

    def __init__(self) -> None:
        self._current: Part | None = None
        self._gap = ""
        self._has_text = False

    def add(self, parts: Sequence[Part]) -> str:
        pieces = []
        for part in parts:
            if not (self._current and continues(self._current, part)):
                self._current, self._gap = part, "\n\n" if self._has_text else ""
            if isinstance(part, TextPart) and part.text:
                pieces += [self._gap, part.text]
                self._gap, self._has_text = "", True
        return "".join(pieces)


class Content:
    def __init__(self, history: History, speech: Speech) -> None:
        self._history = history
        self._speech = speech
        self._draft: Entry | None = None
        # Those whose text may grow, by key. Many agents never mark a last chunk.
        self._open_artifacts: dict[str, Entry] = {}
        self._paragraphs: dict[int, _Paragraphs] = {}  # Of each artifact, by its position.

    def tell(self, event: Event, edits: Sequence[Edit], *, is_last: bool) -> Iterator[BaseEvent]:
        """Artifacts go first, so that the answer ends before a question or a failure follows it."""
        if self._draft and not self._history.is_draft(self._draft):
            yield from self._finish_draft()
        for edit in edits:
            if edit.entry.kind == Kind.ARTIFACT:
                yield from self._artifact(edit)
        if is_last:
            yield from self.finish()
        elif isinstance(event, ArtifactUpdate) and event.last_chunk:
            yield from self._finish_artifact(key_of(event.artifact))
        for edit in edits:
            entry = edit.entry
            if entry.kind == Kind.ARTIFACT or entry.is_from_user:
                continue
            if entry.name != ASIDE:
                yield from self._message(edit)
            if entry.place != Place.HIDDEN:
                for part in edit.parts:
                    if not isinstance(part, TextPart):
                        yield CustomEvent(name="a2a.part", value=write_part(part))

    def finish(self) -> Iterator[BaseEvent]:
        yield from self._finish_draft()
        for key in list(self._open_artifacts):
            yield from self._finish_artifact(key)

    def _message(self, edit: Edit) -> Iterator[BaseEvent]:
        entry = edit.entry
        is_draft = self._history.is_draft(entry)
        if self._speech.knows(entry):
            yield from self._speech.append(entry, text_of(edit.parts))
        elif self._reveals(edit):
            parts = self._history.parts_of(entry)
            yield from self._speech.write(entry, text_of(parts, "" if is_draft else "\n\n"))
            if is_draft:
                self._draft = entry
            else:
                yield from self._speech.finish(entry)

    def _reveals(self, edit: Edit) -> bool:
        """Whether it adds an answer or a question, or shows that a step was the answer."""
        entry, task = edit.entry, self._history.task
        if edit.replaces:
            return entry.place == Place.MAIN or bool(task and entry is task.question)
        return entry.place == Place.MAIN and bool(task and entry.within and entry.turn == task.turn)

    def _artifact(self, edit: Edit) -> Iterator[BaseEvent]:
        entry, speech = edit.entry, self._speech
        if not entry.key:
            for key in [key for key, each in self._open_artifacts.items() if each is entry]:
                yield from self._finish_artifact(key)
        elif (edit.parts or edit.replaces) and (entry.place in _SHOWN or speech.knows(entry)):
            self._open_artifacts[entry.key] = entry
            if edit.replaces or not speech.knows(entry):
                self._paragraphs[entry.position] = _Paragraphs()
            paragraphs = self._paragraphs[entry.position]
            if edit.replaces:
                yield from speech.write(entry, paragraphs.add(edit.parts))
            else:
                if not speech.knows(entry):
                    earlier = self._history.parts_of(entry)[: -len(edit.parts)]
                    speech.take_as_said(entry, paragraphs.add(earlier))
                yield from speech.append(entry, paragraphs.add(edit.parts))
        if edit.replaces and not (entry.streaming or text_of(edit.parts)):
            yield from self._finish_artifact(entry.key)

    def _finish_draft(self) -> Iterator[BaseEvent]:
        if draft := self._draft:
            self._draft = None
            yield from self._speech.finish(draft)

    def _finish_artifact(self, key: str) -> Iterator[BaseEvent]:
        if not (entry := self._open_artifacts.pop(key, None)):
            return
        yield from self._speech.finish(entry)
        if entry.key:  # Else its agent has withdrawn it.
            artifact = {
                "artifactId": entry.remote_id,
                "name": entry.name,
                "description": entry.description,
                "parts": [write_part(part) for part in join_text(self._history.parts_of(entry))],
            }
            yield CustomEvent(name="a2a.artifact", value=artifact)
