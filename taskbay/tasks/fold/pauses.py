"""When a task asks a new question, and which surfaces are part of it. A turn has at most one."""

from collections.abc import Sequence
from dataclasses import replace

from a2ui.messages import Dialect
from taskbay.protocol import adk
from taskbay.protocol.events import PAUSED, Artifact, Message, Role, Status
from taskbay.protocol.extensions import APPROVAL_TYPE, FORM_TYPE
from taskbay.protocol.parts import DataPart, Part, from_stored, to_stored
from taskbay.protocol.requests import find_request, with_request_as_part
from taskbay.tasks.fold import content, drafts, surfaces, tokens
from taskbay.tasks.fold.timeline import Memory, Timeline, fingerprint, fingerprint_of
from taskbay.tasks.models import Entry, Place, Surface, Task

_MOST_CALLS = 10


def pause(
    timeline: Timeline, task: Task, status: Status, message: Message, *, restated: bool
) -> None:
    """`restated` marks the status of a snapshot, which may be one that was sent before."""
    memory, previous, signature = timeline.memory, timeline.question, _signature(status)
    message = _whole_request(memory, message)
    # "Proceed?" is another question if the agent asks it after showing another plan.
    follows_more = memory.said_more and not (restated and signature == memory.pause)
    memory.pause = signature
    if task.state == status.state and _is_open(timeline, message, follows_more=follows_more):
        if message.parts and not timeline.find(content.key_of(message)):
            content.note_message(timeline, message)
        return
    if task.is_paused:
        task.turn += 1
    only_patches = content.only_draws(message.parts) and not surfaces.opens_any(message.parts)
    if not (task.is_paused and only_patches):
        memory.asking_since = task.turn
    tokens.give_way(timeline, message.parts)
    drafts.end_streams(timeline)
    is_immediate = not (task.is_paused or memory.said_more)
    question = content.add_message(timeline, message, Place.QUESTION, status.state)
    memory.is_plain = not (surfaces.opens_any(message.parts) or _has_control(message.parts))
    # A2UI does not say which surface a task waits on, so this goes by when each was drawn.
    asking = surfaces.named_in(timeline, message.parts)
    if memory.is_plain:
        asking += _unasked(timeline)
        if previous and not asking:
            asking = _asked_again(timeline, question, previous, is_immediate=is_immediate)
    _ask_with(timeline, asking)
    task.question, task.replied = question, False
    memory.question, memory.may_be_answered, memory.said_more = question.position, False, False
    timeline.change.questions.append(question)
    timeline.change.moved(task, task.state)


def note_request(timeline: Timeline, artifact: Artifact) -> None:
    """Some servers send their request as an artifact, and then pause without a word."""
    if not any(isinstance(part, DataPart) for part in artifact.parts):
        return
    said = content.split(artifact.parts)[1]
    if any(isinstance(part, DataPart) for part in said) and find_request(said):
        known = timeline.find(content.key_of(artifact))
        if not (known and fingerprint_of(known) == fingerprint(said)):
            timeline.memory.offered = [to_stored(part) for part in said]


def note_calls(memory: Memory, message: Message) -> None:
    calls = [to_stored(part) for part in message.parts if adk.awaits_result(part)]
    earlier = [] if message.role is Role.USER else memory.long_running
    memory.long_running = [*(each for each in earlier if each not in calls), *calls][-_MOST_CALLS:]


def resume(timeline: Timeline, task: Task, status: Status) -> None:
    if task.is_paused and status.state not in PAUSED:
        old = timeline.memory
        timeline.memory = Memory(
            pause=old.pause, question=old.question, ahead=old.ahead, faults=old.faults
        )
        task.turn += 1
        task.question, task.replied = None, False


def reopen(timeline: Timeline, task: Task, state: str) -> None:
    """Taskbay knows that the last question still stands. In a later turn, it has a new id."""
    memory, question = timeline.memory, timeline.question
    memory.pause_answered, memory.may_be_answered = False, True
    if not question:
        return
    _ask_with(timeline, [*_unasked(timeline), *_asked_in(timeline, question)])
    if task.is_active:
        timeline.set(question, turn=task.turn)
        memory.asking_since, memory.said_more = task.turn, False
        timeline.change.moved(task, task.state)
        task.question, task.state = question, state


def repeats_answered(memory: Memory, status: Status) -> bool:
    """After a reply, a server may first send the task as it was. That is no new question."""
    stated = {name: value for name, value in _signature(status).items() if value}
    return memory.pause_answered and stated.items() <= memory.pause.items()


def _whole_request(memory: Memory, message: Message) -> Message:
    """The message of a pause, with whatever of its request the agent has sent in another way."""
    parts, memory.offered = message.parts or tuple(map(from_stored, memory.offered)), []
    if any(map(adk.is_confirmation, parts)) and not any(map(adk.awaits_result, parts)):
        parts = (*parts, *map(from_stored, memory.long_running))
    return with_request_as_part(replace(message, parts=parts))


def _is_open(timeline: Timeline, message: Message, *, follows_more: bool) -> bool:
    """Whether a paused task's status only says again what that is asking."""
    question = timeline.question
    if not message.parts:
        return not (follows_more and question and not question.size)
    if follows_more or not (question and content.is_same(question, message, Place.QUESTION)):
        return False
    known = timeline.find(content.key_of(message))
    is_noted = known and known.place == Place.HIDDEN and known.position > question.position
    return bool(known is question or is_noted or not timeline.memory.may_be_answered)


def _asked_again(
    timeline: Timeline, question: Entry, previous: Entry, *, is_immediate: bool
) -> list[Surface]:
    """A question straight after an answer, such as "That date is taken", wants another try."""
    repeats = not question.size or fingerprint_of(question) == fingerprint_of(previous)
    before = _asked_in(timeline, previous)
    return [each for each in before if repeats or (is_immediate and each.dialect != Dialect.TREE)]


def _has_control(parts: Sequence[Part]) -> bool:
    is_ours = any(part.declared_type in (FORM_TYPE, APPROVAL_TYPE) for part in parts)
    return is_ours or any(map(adk.is_tool_call, parts)) or bool(find_request(parts))


def _unasked(timeline: Timeline) -> list[Surface]:
    positions = timeline.memory.unasked
    return [each for each in surfaces.of_task(timeline) if each.entry.position in positions]


def _asked_in(timeline: Timeline, question: Entry) -> list[Surface]:
    return [each for each in surfaces.of_task(timeline) if each.asked_in == question.turn]


def _ask_with(timeline: Timeline, asking: Sequence[Surface]) -> None:
    for surface in asking:
        surface.asked_in = timeline.turn
        if surface.dialect != Dialect.TREE:  # A tree is answered once.
            surface.answer = None
        timeline.redraw(surface)
    timeline.memory.unasked = []


def _signature(status: Status) -> dict[str, str]:
    signature = {"state": status.state, "timestamp": status.timestamp}
    if message := status.message:
        signature["message"] = "{} {} {}".format(message.message_id, *fingerprint(message.parts))
    return signature
