"""Where messages and artifacts go: the answer stands out, once, and the rest folds into steps."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from taskbay.protocol import adk, chunks, exactjson
from taskbay.protocol.events import Artifact, Message, Role
from taskbay.protocol.parts import Part, TextPart, join_text
from taskbay.tasks.fold import surfaces
from taskbay.tasks.fold.timeline import Fingerprint, Timeline, fingerprint, fingerprint_of
from taskbay.tasks.models import Entry, Kind, Place
from taskbay.tasks.models.entries import is_a2ui

# How far back within a turn a repetition is recognised.
RECENT = 8
# Of an artifact's name and description, which every reader loads. The ledger has all of them.
LONGEST_LABEL = 10_000
# A longer artifact that is stated anew with more at its end is extended, and not written again.
# Search has by then indexed as much of it as it ever will.
_LONG = 100_000

# The name of a step that is reasoning or a tool's call or result, rather than progress.
ASIDE = "aside"


def key_of(content: Message | Artifact) -> str:
    if isinstance(content, Artifact):
        return f"{Kind.ARTIFACT}:{content.artifact_id}"
    if content.message_id:
        return f"{Kind.MESSAGE}:{content.message_id}"
    return "content:{}:{}".format(*fingerprint(content.parts)) if content.parts else ""


def split(parts: Sequence[Part], place: Place = Place.MAIN) -> tuple[list[Part], list[Part]]:
    """The activity among some parts, and the rest. A tool call that waits is part of a question."""
    is_aside = adk.is_reasoning if place is Place.QUESTION else adk.is_activity
    aside, rest = list[Part](), list[Part]()
    for part in parts:
        (aside if is_aside(part) else rest).append(part)
    return aside, rest


def is_same(entry: Entry, message: Message, place: Place) -> bool:
    return fingerprint_of(entry) == fingerprint(split(message.parts, place)[1])


def add_message(
    timeline: Timeline,
    message: Message,
    place: Place,
    name: str = "",
    *,
    parts: Sequence[Part] | None = None,
) -> Entry:
    """Every message gets an entry, if only a hidden one, so that its id is known next time.

    `parts` are those still to be placed, if not all.
    """
    aside, said = split(message.parts if parts is None else parts, place)
    for part in join_text(aside):
        add_step(timeline, part)
    if message.role is Role.USER and surfaces.is_report(said):
        said = []  # It has come back without its id, and no person said it.
    known, is_answer = timeline.find(key_of(message)), place is not Place.STEP
    draws = message.role is Role.AGENT and has_surfaces(timeline, said)
    if place is not Place.QUESTION and not _has_content(said):
        place = Place.HIDDEN
    elif message.role is Role.USER:
        place, said = Place.MAIN, list(map(surfaces.masked_echo, said))
    elif place is not Place.QUESTION and draws and only_draws(said):
        place = Place.DRAWN
    entry = timeline.add(
        Kind.MESSAGE, place, said, key=key_of(message), role=message.role, name=name
    )
    if message.role is Role.AGENT and place is not Place.HIDDEN:
        say_once(timeline, entry)
    if draws:
        is_known = known and message.message_id and fingerprint_of(known) == fingerprint_of(entry)
        if known and is_known and known.turn == entry.turn:
            timeline.set(entry, draws=known.draws)
        else:
            _draw(timeline, entry, surfaces.sent_in(said), may_repeat=is_answer)
        timeline.memory.has_answer |= is_answer
    return entry


def has_surfaces(timeline: Timeline, parts: Sequence[Part]) -> bool:
    return timeline.draws and bool(surfaces.sent_in(parts))


def note_message(timeline: Timeline, message: Message) -> None:
    """Record the id of a message whose content is shown elsewhere."""
    timeline.add(Kind.MESSAGE, Place.HIDDEN, key=key_of(message))


def add_step(timeline: Timeline, part: Part) -> Entry:
    """Reasoning and tool calls come again inside the final artifact, and are kept once."""
    wanted = fingerprint([part])
    for entry in recent(timeline):
        if entry.name == ASIDE and fingerprint_of(entry) == wanted:
            return entry
    entry = timeline.add(Kind.MESSAGE, Place.STEP, [part], name=ASIDE)
    _remember(timeline, entry)
    return entry


def put_artifact(
    timeline: Timeline, artifact: Artifact, *, append: bool, streaming: bool | None
) -> Entry:
    """Add, extend or replace an artifact. `streaming` is None in a snapshot, which does not say."""
    aside, said = split(artifact.parts)
    said = chunks.tell_apart(said, sent_whole=streaming is False and not append)
    entry = timeline.find(key_of(artifact))
    draws = has_surfaces(timeline, said)
    if entry and (draws or (timeline.draws and entry.draws)):
        news = surfaces.news_in(timeline, entry, said, append=append, restated=streaming is None)
    else:
        news = surfaces.sent_in(said) if draws else []
    is_drawn = draws and only_draws(said)
    if not entry or entry.turn == timeline.turn:
        for part in join_text(aside):
            add_step(timeline, part)
    if not entry:
        place = Place.DRAWN if is_drawn else Place.MAIN if _has_content(said) else Place.HIDDEN
        entry = timeline.add(Kind.ARTIFACT, place, parts := join_text(said), key=key_of(artifact))
        _note_labels(timeline, entry, parts)
    elif append:
        was_unseen = entry.place == Place.DRAWN or not entry.size
        timeline.append(entry, said)
        _forget_labels(timeline, entry)
        _show(timeline, entry, drawn=was_unseen and (is_drawn or not _has_content(said)))
    elif fingerprint_of(entry) != fingerprint(said):
        _restate(timeline, entry, join_text(said), may_extend=not draws)
        _show(timeline, entry, drawn=is_drawn)
    timeline.set(
        entry,
        name=artifact.name[:LONGEST_LABEL] or entry.name,
        description=artifact.description[:LONGEST_LABEL] or entry.description,
        streaming=entry.streaming if streaming is None else streaming,
    )
    if entry.turn == timeline.turn and entry.place != Place.HIDDEN:
        say_once(timeline, entry)
    if news:
        _draw(timeline, entry, news, may_repeat=not append)
        timeline.set(entry, turn=timeline.turn)
        timeline.memory.has_answer = True
    return entry


def _restate(timeline: Timeline, entry: Entry, parts: Sequence[Part], *, may_extend: bool) -> None:
    labels = (each for each in timeline.memory.labels if each[0] == entry.position)
    is_alike = any(_labels_of(parts[:count]) == mark for _, count, mark in labels)
    if added := may_extend and is_alike and _added_to(entry, parts):
        timeline.append(entry, added)
    else:
        timeline.write(entry, parts)
    _note_labels(timeline, entry, parts)


def _note_labels(timeline: Timeline, entry: Entry, parts: Sequence[Part]) -> None:
    _forget_labels(timeline, entry)
    if entry.size > _LONG:
        noted = [entry.position, len(parts), _labels_of(parts)]
        timeline.memory.labels = [*timeline.memory.labels, noted][-RECENT:]


def _forget_labels(timeline: Timeline, entry: Entry) -> None:
    timeline.memory.labels = [each for each in timeline.memory.labels if each[0] != entry.position]


def _labels_of(parts: Sequence[Part]) -> int:
    labels = [[part.media_type, part.filename, part.metadata] for part in parts]
    return zlib.crc32(exactjson.canonical(labels).encode())


def _added_to(entry: Entry, parts: Sequence[Part]) -> list[Part]:
    """What follows a long artifact's content, if these parts begin with all of that."""
    had, before = fingerprint_of(entry), Fingerprint()
    for index, part in enumerate(parts):
        if before == had:
            return list(parts[index:])
        after = before.plus([part])
        if after.size > had.size and isinstance(part, TextPart):
            units = part.text.encode("utf-16-le", "surrogatepass")
            cut = 2 * (had.size - before.size)
            head, rest = (
                each.decode("utf-16-le", "surrogatepass") for each in (units[:cut], units[cut:])
            )
            is_continued = before.plus([TextPart(head)]) == had
            added = [replace(part, text=rest, is_apart=False), *parts[index + 1 :]]
            return added if is_continued else []
        before = after
    return []


def say_once(timeline: Timeline, entry: Entry) -> None:
    """Of this entry and a recent one with the same content, hide the one that matters less."""
    if entry.place == Place.DRAWN:
        return
    timeline.memory.has_answer |= entry.place == Place.MAIN
    if entry.size and not entry.streaming:
        for other in recent(timeline):
            if fingerprint_of(other) == fingerprint_of(entry) and _rank(other) != _rank(entry):
                timeline.move(min(entry, other, key=_rank), Place.HIDDEN)
    _remember(timeline, entry)


def recent(timeline: Timeline) -> list[Entry]:
    """What the agent last said in this turn and is still shown, newest first."""
    entries = (timeline.entries[position] for position in reversed(timeline.memory.recent))
    return [entry for entry in entries if entry.place != Place.HIDDEN]


def _rank(entry: Entry) -> int:
    if entry.place == Place.QUESTION:
        return 4
    if entry.kind == Kind.ARTIFACT:
        return 3
    if entry.within:
        return 0
    return 2 if entry.name else 1  # A final status, which is named for its state, or a message.


def _remember(timeline: Timeline, entry: Entry) -> None:
    others = [position for position in timeline.memory.recent if position != entry.position]
    timeline.memory.recent = [*others, entry.position][-RECENT:]


def _draw(
    timeline: Timeline, entry: Entry, sent: Sequence[surfaces.Sent], *, may_repeat: bool
) -> None:
    position = surfaces.draw(timeline, entry, sent, may_repeat=may_repeat)
    has_surface = entry.draws not in (None, entry.position)
    timeline.set(entry, draws=entry.draws if has_surface else position or entry.draws)


def _show(timeline: Timeline, artifact: Entry, *, drawn: bool) -> None:
    place = Place.DRAWN if drawn else Place.MAIN
    timeline.move(artifact, place if artifact.size else Place.HIDDEN)
    # An artifact that changes in a later turn is that turn's answer.
    timeline.set(artifact, turn=timeline.turn)


def only_draws(parts: Sequence[Part]) -> bool:
    return not _has_content([part for part in parts if not is_a2ui(part)])


def _has_content(parts: Sequence[Part]) -> bool:
    return any(not isinstance(part, TextPart) or part.text for part in parts)
