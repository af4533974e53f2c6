"""Joining a running task. A2A numbers no events, so a stream need not fit its snapshot exactly."""

from contextlib import aclosing

from taskbay.protocol.client import Events
from taskbay.protocol.events import ArtifactUpdate, Snapshot


async def from_snapshot(events: Events, task_id: str) -> Events:
    """A subscription's events, for as long as they are known to continue its opening snapshot.

    The official SDK also sends the chunk that it was passing on as the snapshot was taken. That
    looks just like the second `ha` of `haha`, so it is left to a later snapshot to tell which.
    """
    async with aclosing(events):
        first = await anext(events, None)
        snapshot = first and first.event
        if not (first and isinstance(snapshot, Snapshot) and snapshot.task_id == task_id):
            return
        yield first
        async for received in events:
            if not isinstance(received.event, ArtifactUpdate):
                yield received
            elif _may_hold(snapshot, received.event):
                return
            else:
                yield received
                break
        del first, snapshot  # A stream may last for hours, and a snapshot may hold files.
        async for received in events:
            yield received


def _may_hold(snapshot: Snapshot, update: ArtifactUpdate) -> bool:
    chunk = update.artifact
    return update.append and any(
        held.artifact_id == chunk.artifact_id and held.parts[-len(chunk.parts) :] == chunk.parts
        for held in snapshot.artifacts
    )
