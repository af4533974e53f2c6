"""A2UI parts change the surfaces that they name. Each of their messages is applied once."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from a2ui import errors, limits, masks, messages
from a2ui.limits import Rejected, quoted
from a2ui.messages import Dialect, Verb
from a2ui.nodes import MASK
from a2ui.surface import state as surface_state
from a2ui.tree import state as tree_state
from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.parts import DataPart, Part, to_stored
from taskbay.tasks.fold import faults
from taskbay.tasks.fold.timeline import Timeline
from taskbay.tasks.models import Entry, Kind, Place, Surface
from taskbay.tasks.models.entries import is_a2ui

REASONS_KEPT = 20
# A snapshot that is more messages behind than this replaces what was drawn.
LONGEST_LAG = 100
_MOST_UNASKED = 100
_SUBMIT_KEYS = {"action", "params", "values", "threadId"}


class Sent(NamedTuple):
    """One message, and the part that it came in."""

    value: Json
    part: DataPart

    @property
    def digest(self) -> str:
        return exactjson.digest(self.value)


def sent_in(parts: Sequence[Part]) -> list[Sent]:
    carriers = (part for part in parts if isinstance(part, DataPart) and is_a2ui(part))
    return [Sent(value, part) for part in carriers for value in messages.unpack(part.data)]


def names_in(parts: Sequence[Part]) -> set[str]:
    return {message.name for message in _messages_in(parts)}


def opens_any(parts: Sequence[Part]) -> bool:
    return any(message.opens for message in _messages_in(parts))


def named_in(timeline: Timeline, parts: Sequence[Part]) -> list[Surface]:
    named = {(message.dialect.value, message.name) for message in _messages_in(parts)}
    return [each for each in of_task(timeline) if (each.dialect, each.name) in named]


def of_task(timeline: Timeline) -> list[Surface]:
    task_id = timeline.task.pk if timeline.task else None
    return [each for each in timeline.surfaces if each.current and each.entry.task_id == task_id]


def news_in(
    timeline: Timeline, artifact: Entry, parts: Sequence[Part], *, append: bool, restated: bool
) -> list[Sent]:
    """The messages that an artifact has not applied yet, or all of them if it starts afresh.

    A snapshot may lag behind the stream. What it leaves out is remembered until it comes again.
    """
    stored = [] if append else sent_in(timeline.parts_of(artifact))
    ahead, key = timeline.memory.ahead, str(artifact.position)
    sent, applied = sent_in(parts), [*(each.digest for each in stored), *ahead.pop(key, [])]
    is_sent_anew = not (append or restated) and artifact.turn != timeline.turn and _opens(sent)
    continues = all(each.digest == digest for each, digest in zip(sent, applied, strict=False))
    if is_sent_anew or not continues:
        return sent
    if left_out := applied[len(sent) :]:
        if not (append or restated) or len(left_out) > LONGEST_LAG:
            return sent
        ahead[key] = left_out
    return sent[len(applied) :]


def lacks_surface(timeline: Timeline, parts: Sequence[Part]) -> bool:
    """Whether these parts begin by changing a surface that nothing has opened yet."""
    first = _first_change(sent_in(parts))
    return bool(first and not first.opens and not _find(timeline, first.dialect, first.name))


def draw(timeline: Timeline, by: Entry, sent: Sequence[Sent], *, may_repeat: bool) -> int | None:
    """Apply an entry's messages, and return the position of the first surface that they concern.

    If they concern none, that is the entry's own.
    `may_repeat` marks an answer, which some servers have just sent in another way too.
    """
    if not sent:
        return None
    memory, digest = timeline.memory, exactjson.digest([each.value for each in sent])
    way = by.kind if by.kind == Kind.ARTIFACT else by.name or ("answer" if may_repeat else "step")
    is_repeated = digest == memory.drawn and way != memory.drawn_by
    memory.drawn_by = way
    if may_repeat and timeline.task and is_repeated:
        drawn = (each for each in of_task(timeline) if each.entry.position == memory.drawn_at)
        if any(not each.answer_id for each in drawn):
            return memory.drawn_at
    concerned = [surface.entry for each in sent if (surface := _apply(timeline, by, each))]
    memory.drawn, memory.drawn_at = digest, (concerned[0] if concerned else by).position
    return memory.drawn_at


def a2ui_part(message: Json, media_type: str, *, in_list: bool) -> DataPart:
    """A message for an agent, in the shape of its own."""
    data = [message] if in_list else message
    return DataPart(data, media_type=media_type, metadata={"mimeType": media_type})


def is_report(parts: Sequence[Part]) -> bool:
    """Whether these are errors that Taskbay sent, and nothing else."""
    only_errors = all(errors.is_error(each.value) for each in sent_in(parts))
    return bool(parts) and all(map(is_a2ui, parts)) and only_errors


def masked_echo(part: Part) -> Part:
    """An action that comes back without its id. Any of its values may have been obscured."""

    def masked(value: Json) -> Json:
        action = value.get("action") if isinstance(value, dict) else None
        if is_a2ui(part) and isinstance(action, dict) and isinstance(action.get("context"), dict):
            return value | {"action": action | {"context": dict.fromkeys(action["context"], MASK)}}
        if action and value.keys() == _SUBMIT_KEYS and isinstance(value["values"], dict):
            return value | {"values": dict.fromkeys(value["values"], MASK)}
        return value

    if not isinstance(part, DataPart):
        return part
    data = part.data
    return replace(part, data=list(map(masked, data)) if isinstance(data, list) else masked(data))


def _apply(timeline: Timeline, by: Entry, sent: Sent) -> Surface | None:
    surface, memory = None, timeline.memory
    try:
        message = messages.read(sent.value)
        surface = _find(timeline, message.dialect, message.name)
        if not surface and message.verb is Verb.DELETE:
            memory.faults = faults.left_after(memory.faults, message, {})
            return None
        if not timeline.task and message.opens:
            surface = _make_room(timeline, by, surface)
        surface = _change(timeline, surface, message)
        memory.faults = faults.left_after(memory.faults, message, surface.state)
        surface.media_type = sent.part.declared_type
        surface.in_list = isinstance(sent.part.data, list)
    except Rejected as reason:
        surface = surface or next(reversed(of_task(timeline)), None) or _add(timeline, "", "")
        surface.skipped += 1
        surface.reasons = [*surface.reasons, str(reason)][-REASONS_KEPT:]
        _note_fault(timeline, sent, reason)
    if isinstance(sent.part.data, list):
        surface.wrapped = sent.part.wrapped
    timeline.redraw(surface)
    return surface


def _note_fault(timeline: Timeline, sent: Sent, reason: Rejected) -> None:
    memory, in_list = timeline.memory, isinstance(sent.part.data, list)
    if error := errors.error_for(sent.value, reason):
        part = to_stored(a2ui_part(error, sent.part.declared_type, in_list=in_list))
        name = error["error"]["surfaceId"]
        memory.faults = faults.with_fault(memory.faults, part, name, sent.value)


def _make_room(timeline: Timeline, by: Entry, surface: Surface | None) -> Surface | None:
    """Direct messages have no task to keep them apart, so an earlier one's surface may give way.

    It stays as it is, read-only. Returns the surface that the new message should still change.
    """
    own = [each for each in of_task(timeline) if each.dialect]
    if not surface:
        if len(own) >= limits.SURFACES and own[0].entry.position < by.position:
            _retire(timeline, own[0])
    elif not surface.name and surface.entry.position < by.position:
        _retire(timeline, surface)
        return None
    return surface


def _retire(timeline: Timeline, surface: Surface) -> None:
    surface.current = False
    timeline.redraw(surface)


def _change(timeline: Timeline, surface: Surface | None, message: messages.Message) -> Surface:
    message.check_version()
    if not surface and not message.opens:
        raise Rejected(f"There is no {message.dialect} with the id {quoted(message.name)}.")
    if surface and message.verb is Verb.DELETE:
        surface.current = False
        timeline.move(surface.entry, Place.HIDDEN)
        return surface
    own = [each for each in of_task(timeline) if each.dialect]
    if len(own) >= limits.SURFACES and not any(each is surface for each in own):
        raise Rejected(f"A task may have at most {limits.SURFACES} surfaces.")

    task_id = timeline.task.pk if timeline.task else None
    held = surface.state if surface else {}
    # Some agents send all of a surface with each change. In a new turn, that starts it afresh.
    is_new_turn = surface and (surface.entry.task_id, surface.entry.turn) != (
        task_id,
        timeline.turn,
    )
    state = _applied({} if message.opens and (is_new_turn or not task_id) else held, message)

    if surface and surface.answer_id and surface.dialect == Dialect.TREE:
        _retire(timeline, surface)  # It stays as the person saw it, and a copy goes on.
    if not surface or not surface.current:
        surface = _add(timeline, message.dialect, message.name)
    surface.state, surface.sends_data = state, state.get("sends_data", False)
    obscured = dict.fromkeys([*masks.obscured_paths(message, state), *surface.obscured])
    surface.obscured = list(obscured)[: limits.OBSCURED_PATHS]
    _open_anew(timeline, surface)
    timeline.set(surface.entry, task_id=task_id, turn=timeline.turn)
    return surface


def _open_anew(timeline: Timeline, surface: Surface) -> None:
    """A surface that changes takes input again: for the open question, if there is one."""
    task, memory = timeline.task, timeline.memory
    asked_in = task.turn if task and task.is_paused else None
    if asked_in is None or asked_in != surface.asked_in:
        surface.asked_in, surface.answer = asked_in, None
    others = [each for each in memory.unasked if each != surface.entry.position]
    memory.unasked = [*others, surface.entry.position][-_MOST_UNASKED:]


def _applied(held: JsonObject, message: messages.Message) -> JsonObject:
    if message.dialect is Dialect.TREE:
        return asdict(tree_state.apply(tree_state.State(**held), message))
    return asdict(surface_state.apply(surface_state.State(**held), message))


def _add(timeline: Timeline, dialect: str, name: str) -> Surface:
    entry = timeline.add(Kind.SURFACE, Place.MAIN)
    surface = Surface(entry=entry, conversation=entry.conversation, dialect=dialect, name=name)
    timeline.surfaces.append(surface)
    return surface


def _find(timeline: Timeline, dialect: Dialect, name: str) -> Surface | None:
    """A tree is its task's. A surface is its conversation's."""
    among = of_task(timeline) if dialect is Dialect.TREE else timeline.surfaces
    return next((s for s in among if s.current and (s.dialect, s.name) == (dialect, name)), None)


def _opens(sent: Sequence[Sent]) -> bool:
    return bool((first := _first_change(sent)) and first.opens)


def _first_change(sent: Sequence[Sent]) -> messages.Message | None:
    """Some agents delete a surface before they create it, whether or not it is there."""
    readable = list(filter(None, map(_readable, sent)))
    opened = {each.name for each in readable if each.opens}
    return next((m for m in readable if m.verb is not Verb.DELETE or m.name not in opened), None)


def _messages_in(parts: Sequence[Part]) -> Iterator[messages.Message]:
    return filter(None, map(_readable, sent_in(parts)))


def _readable(sent: Sent) -> messages.Message | None:
    try:
        return messages.read(sent.value)
    except Rejected:
        return None
