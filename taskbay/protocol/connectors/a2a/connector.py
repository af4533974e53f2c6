"""An A2A agent behind the connector interface. Its card says what it can do."""

from contextlib import aclosing
from typing import ClassVar

from taskbay.protocol.connectors.a2a import discovery
from taskbay.protocol.connectors.a2a.client import Client
from taskbay.protocol.connectors.base import Events, Outgoing, Target
from taskbay.protocol.connectors.langgraph.over_a2a import with_interrupts
from taskbay.protocol.events import ArtifactUpdate, Snapshot, State
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.transport import Credentials, deadline


class A2aConnector:
    label: ClassVar = "A2A"
    can_detect: ClassVar = True
    can_overlap: ClassVar = True
    can_poll = True
    needs_history = False

    def __init__(self, target: Target) -> None:
        self._target, card = target, target.card
        self.interface = card.interface_at(target.origin, target.dialect)
        # Only 1.0 starts a subscription with a snapshot, without which text could go missing.
        self.can_subscribe = card.streaming and not self.interface.dialect.is_legacy
        self.can_list = not self.interface.dialect.is_legacy
        self._can_stream = card.streaming
        self._client = Client(
            interface=self.interface,
            credentials=target.credentials,
            timeout=target.timeout,
            extensions=tuple(each.uri for each in card.extensions if each.supported),
            file_encoding=target.file_encoding,
        )

    @staticmethod
    async def find_card(
        url: str, credentials: Credentials, *, at_origin: bool, choice: str = ""
    ) -> tuple[str, JsonObject]:
        return await discovery.find_card(url, credentials, at_origin=at_origin)

    async def extended_card(self) -> JsonObject:
        async with deadline(discovery.TIMEOUT_SECONDS):
            return await self._client.extended_card(discovery.MAX_CARD_BYTES)

    def send(self, outgoing: Outgoing, *, stream: bool) -> Events:
        return self._client.send(outgoing, stream=stream and self._can_stream)

    async def get(self, task_id: str) -> Events:
        async for received in self._client.get(task_id):
            yield await with_interrupts(received, self.interface.url, self._target)

    def subscribe(self, task_id: str) -> Events:
        return from_snapshot(self._client.subscribe(task_id), task_id)

    async def list_waiting(self) -> Events:
        for state in State.INPUT_REQUIRED, State.AUTH_REQUIRED:
            async for received in self._client.list_tasks(state):
                yield received

    def cancel(self, task_id: str) -> Events:
        return self._client.cancel(task_id)


async def from_snapshot(events: Events, task_id: str) -> Events:
    """A subscription's events, for as long as they are known to continue its opening snapshot.

    A2A numbers no events, and the official SDK also sends the chunk that it was passing on as the
    snapshot was taken. That looks just like the second `ha` of `haha`, so it is left to a later
    snapshot to tell which.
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
