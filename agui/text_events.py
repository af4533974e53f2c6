"""Text as text-message events. A delta cannot be taken back, and an answer is said once.

Text is kept in UTF-16, where it is the same bytes whether or not a chunk split a surrogate pair.
"""

import codecs
import itertools
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ag_ui.core import (
    BaseEvent,
    TextMessageContentEvent,
    TextMessageEndEvent,
    TextMessageStartEvent,
)

from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks.fold.content import RECENT
from taskbay.tasks.models import Entry, Kind, Place

LONGEST_DELTA = 64_000
# Characters of a run's text that are kept, to be restated in one event.
LONGEST_RESTATED = 8 * 2**20

_UNITS = "utf-16-le"


class _Said:
    """The whole text of each message, by id, unless that has become too much to keep."""

    def __init__(self) -> None:
        self.pieces: dict[str, list[str]] | None = {}
        self._length = 0

    def add(self, message_id: str, text: str) -> None:
        self._length += len(text)
        if self.pieces is None or self._length > LONGEST_RESTATED:
            self.pieces = None
        else:
            self.pieces.setdefault(message_id, []).append(text)


class _Message:
    """One text message, less the beginning that its client already has."""

    def __init__(self, message_id: str, heard: str, said: _Said) -> None:
        self.id = message_id
        self._said = said
        self._to_skip = len(heard)
        self._decoder = codecs.getincrementaldecoder(_UNITS)("replace")

    def deltas(self, units: bytes, *, final: bool = False) -> Iterator[BaseEvent]:
        text = self._decoder.decode(units, final)
        self._said.add(self.id, text)
        skipped, self._to_skip = self._to_skip, max(self._to_skip - len(text), 0)
        for start in range(skipped, len(text), LONGEST_DELTA):
            delta = text[start : start + LONGEST_DELTA]
            yield TextMessageContentEvent(message_id=self.id, delta=delta)


@dataclass(slots=True)
class _Text:
    entry: Entry
    units: bytearray = field(default_factory=bytearray)
    said: int = 0
    # Earlier texts that this one has only repeated so far. While there is one, it is held back.
    echoes: list[bytes] = field(default_factory=list)
    message: _Message | None = None


class Speech:
    def __init__(self, id_prefix: str, heard: Mapping[str, str]) -> None:
        self._ids = (f"{id_prefix}:{number}" for number in itertools.count(1))
        self._heard = heard
        self._texts: dict[int, _Text] = {}
        self._recent = deque[_Text](maxlen=RECENT)
        self._said = _Said()

    def restated(self) -> list[JsonObject] | None:
        """This run's messages, or None if they are too long to restate."""
        if self._said.pieces is None:
            return None
        return [
            {"id": message_id, "role": "assistant", "content": "".join(pieces)}
            for message_id, pieces in self._said.pieces.items()
        ]

    def knows(self, entry: Entry) -> bool:
        return entry.position in self._texts

    def take_as_said(self, entry: Entry, text: str) -> None:
        units = bytearray(_units(text))
        self._texts[entry.position] = _Text(entry, units, said=len(units))

    def write(self, entry: Entry, whole: str) -> Iterator[BaseEvent]:
        """A text that begins with what the entry held goes on. Any other is a new message."""
        units, text = _units(whole), self._texts.get(entry.position)
        if not (text and units.startswith(text.units)):
            if text:
                yield from self._close(text)
            echoes = [
                bytes(earlier.units[: earlier.said])
                for earlier in self._recent
                if not _are_separate_results(earlier.entry, entry)
            ]
            text = self._texts[entry.position] = _Text(entry, echoes=echoes)
        yield from self._extend(text, units[len(text.units) :])

    def append(self, entry: Entry, more: str) -> Iterator[BaseEvent]:
        yield from self._extend(self._texts[entry.position], _units(more))

    def finish(self, entry: Entry) -> Iterator[BaseEvent]:
        """The text is whole, so it is now clear whether it was a repetition."""
        text = self._texts[entry.position]
        if text.units in text.echoes:
            text.said = len(text.units)
        text.echoes = []
        yield from self._say(text)
        yield from self._close(text, final=True)

    def break_off(self) -> Iterator[BaseEvent]:
        """End the open messages as they are. A replay goes on from there."""
        for text in self._texts.values():
            yield from self._close(text)

    def _extend(self, text: _Text, units: bytes) -> Iterator[BaseEvent]:
        text.echoes = [echo for echo in text.echoes if echo.startswith(units, len(text.units))]
        text.units += units
        if not text.echoes:
            yield from self._say(text)

    def _say(self, text: _Text) -> Iterator[BaseEvent]:
        if not (unsaid := bytes(text.units[text.said :])):
            return
        text.said = len(text.units)
        if not text.message:
            message_id = next(self._ids)
            text.message = _Message(message_id, self._heard.get(message_id, ""), self._said)
            self._recent.append(text)
            yield TextMessageStartEvent(message_id=message_id, role="assistant")
        yield from text.message.deltas(unsaid)

    def _close(self, text: _Text, *, final: bool = False) -> Iterator[BaseEvent]:
        if message := text.message:
            text.message = None
            yield from message.deltas(b"", final=final)
            yield TextMessageEndEvent(message_id=message.id)


def _units(text: str) -> bytes:
    return text.encode(_UNITS, "surrogatepass")


def _are_separate_results(earlier: Entry, later: Entry) -> bool:
    """Two artifacts may well have the same text."""
    both_artifacts = earlier.kind == later.kind == Kind.ARTIFACT
    return both_artifacts and earlier is not later and earlier.place == Place.MAIN
