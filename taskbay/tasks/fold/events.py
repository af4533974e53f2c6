"""What each kind of event does to a task."""

from collections.abc import Sequence

from taskbay.protocol import adk
from taskbay.protocol.events import (
    FINISHED,
    PAUSED,
    ArtifactUpdate,
    Event,
    Message,
    Role,
    Snapshot,
    State,
    Status,
    StatusUpdate,
)
from taskbay.protocol.parts import TextPart
from taskbay.tasks.fold import content, drafts, pauses, surfaces, tokens
from taskbay.tasks.fold.timeline import Timeline
from taskbay.tasks.models import Entry, Kind, Place, Task

_NO_MESSAGE = Message(parts=())

# The description of an outcome whose task has completed with nothing to show.
EMPTY = "empty"


def apply(timeline: Timeline, event: Event, *, own: bool = False) -> None:
    """Fold one event. `own` marks a status that Taskbay reports itself, such as after a reply."""
    task = timeline.task
    match event:
        case Message():
            _message(timeline, event)
        case ArtifactUpdate() if task:
            _artifact(timeline, task, event)
        case StatusUpdate() if task and own and event.status.state in PAUSED:
            pauses.reopen(timeline, task, event.status.state)
        case StatusUpdate() if task:
            pauses.resume(timeline, task, event.status)
            continues = event.metadata.get(tokens.CONTINUES) is True
            _status(timeline, task, event.status, adk.utterance_id(event), continues=continues)
            timeline.memory.pause_answered = own and task.followed
        case Snapshot() if task:
            _snapshot(timeline, task, event)
    memory = timeline.memory
    if memory.empty_outcome and memory.has_answer:  # It came late.
        timeline.set(timeline.entries[memory.empty_outcome], description="")
        memory.empty_outcome = 0


def _message(timeline: Timeline, message: Message) -> None:
    known = timeline.find(content.key_of(message)) if message.message_id else None
    is_new = not known or not (known.is_from_user or content.is_same(known, message, Place.MAIN))
    is_piece = timeline.task and timeline.task.is_active and tokens.is_plain(message)
    if is_piece and (is_new or (known and known.position == timeline.memory.first_piece)):
        tokens.add_piece(timeline, message, Place.MAIN)
    elif is_new:
        if timeline.memory.first_piece and message.role is Role.AGENT:
            drafts.withdraw(timeline)
        content.add_message(timeline, message, Place.MAIN)


def _artifact(timeline: Timeline, task: Task, update: ArtifactUpdate) -> None:
    more_follows = update.append if update.last_chunk is None else not update.last_chunk
    if timeline.memory.is_writing and any(isinstance(p, TextPart) for p in update.artifact.parts):
        tokens.give_way(timeline, update.artifact.parts)
        drafts.withdraw(timeline)
    pauses.note_request(timeline, update.artifact)
    content.put_artifact(
        timeline, update.artifact, append=update.append, streaming=more_follows and task.is_active
    )


def _snapshot(timeline: Timeline, task: Task, snapshot: Snapshot) -> None:
    if task.is_finished and snapshot.status.state not in FINISHED:
        return
    pauses.resume(timeline, task, snapshot.status)
    # A snapshot does not say which came first, but a patch comes after what it patches.
    unseen = (each for each in snapshot.history if not timeline.find(content.key_of(each)))
    parts = (part for each in unseen if each.role is Role.AGENT for part in each.parts)
    if timeline.draws and surfaces.lacks_surface(timeline, list(parts)):
        _artifacts(timeline, snapshot)
        _history(timeline, snapshot.history, snapshot.status.message)
    else:
        _history(timeline, snapshot.history, snapshot.status.message)
        _artifacts(timeline, snapshot)
    if not pauses.repeats_answered(timeline.memory, snapshot.status):
        _status(timeline, task, snapshot.status, restated=True)
        timeline.memory.pause_answered = False


def _artifacts(timeline: Timeline, snapshot: Snapshot) -> None:
    listed = {content.key_of(artifact) for artifact in snapshot.artifacts}
    for entry in list(timeline.entries.values()):
        # Some servers leave artifacts out of a snapshot, or drop one that began with an append.
        if listed and entry.listed and entry.key and entry.key not in listed:
            timeline.forget(entry)
            timeline.move(entry, Place.HIDDEN)
    for artifact in snapshot.artifacts:
        if not timeline.find(content.key_of(artifact)):
            tokens.give_way(timeline, artifact.parts)
            drafts.withdraw(timeline)
        pauses.note_request(timeline, artifact)
        entry = content.put_artifact(timeline, artifact, append=False, streaming=None)
        timeline.set(entry, listed=True)


def _history(timeline: Timeline, history: Sequence[Message], current: Message | None) -> None:
    """Merge messages by id. The current status's own message is placed by its state."""
    current_key = current and content.key_of(current)
    restated = {
        index
        for whole, run in adk.restated_tokens(history).items()
        if not timeline.find(content.key_of(history[whole]))
        for index in run
    }
    for index, message in enumerate(history):
        key = content.key_of(message)
        known = timeline.find(key)
        if index in restated:
            if known:
                timeline.move(known, Place.HIDDEN)
            else:
                content.note_message(timeline, message)
        elif not known and key != current_key:
            pauses.note_calls(timeline.memory, message)
            answered = any(each.role is Role.USER for each in history[index + 1 : index + 2])
            asks = answered and message.role is Role.AGENT
            if timeline.task and timeline.task.is_active and tokens.is_plain(message) and not asks:
                tokens.add_piece(timeline, message, Place.STEP)
            else:
                drafts.withdraw(timeline)
                content.add_message(timeline, message, Place.QUESTION if asks else Place.STEP)


def _status(
    timeline: Timeline,
    task: Task,
    status: Status,
    utterance: str = "",
    *,
    restated: bool = False,
    continues: bool = False,
) -> None:
    message = status.message
    if message and message.role is Role.USER:
        _message(timeline, message)
        message = None
    if task.is_finished:
        if status.state in FINISHED and message and not timeline.find(content.key_of(message)):
            content.add_message(timeline, message, Place.MAIN, status.state)
        return
    if status.state in PAUSED:
        pauses.pause(timeline, task, status, message or _NO_MESSAGE, restated=restated)
    elif status.state in FINISHED:
        _finish(timeline, task, status.state, message)
    elif message:
        known = timeline.find(content.key_of(message))
        identified = message.message_id or restated
        is_new = continues or not (known and identified and _says_the_same(known, message))
        if is_new and not utterance and tokens.is_plain(message):
            tokens.add_piece(timeline, message, Place.STEP, continues=continues)
        elif is_new:
            pauses.note_calls(timeline.memory, message)
            drafts.add_progress(timeline, message, utterance)
    if task.state != status.state:
        timeline.change.moved(task, task.state)
        task.state = status.state


def _says_the_same(known: Entry, message: Message) -> bool:
    return known.place == Place.HIDDEN or content.is_same(known, message, Place(known.place))


def _finish(timeline: Timeline, task: Task, state: str, message: Message | None) -> None:
    memory = timeline.memory
    if message and not timeline.find(content.key_of(message)):
        tokens.give_way(timeline, message.parts)
    drafts.end_streams(timeline)
    if message:
        known = timeline.find(content.key_of(message))
        is_shown = known and known.place in (Place.MAIN, Place.QUESTION, Place.DRAWN)
        if not (known and is_shown and _says_the_same(known, message)):
            content.add_message(timeline, message, Place.MAIN, state)
    if state == State.COMPLETED and not memory.has_answer:
        # Some agents put their answer in their last working status, and nowhere else.
        progress = (entry for entry in content.recent(timeline) if entry.within and not entry.name)
        is_written = any(each.place == Place.MAIN for each in content.recent(timeline))
        if not is_written and (last := next(progress, None)):
            timeline.move(last, Place.MAIN)
        memory.has_answer = any(entry.place == Place.MAIN for entry in content.recent(timeline))
    outcome = timeline.add(Kind.OUTCOME, Place.MAIN, name=state)
    # A program that has had its answer owes none.
    if state == State.COMPLETED and not memory.has_answer and (task.followed or not task.turn):
        timeline.set(outcome, description=EMPTY)
        memory.empty_outcome = outcome.position
