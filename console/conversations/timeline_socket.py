"""A timeline's socket. One reader serves all who watch the same timeline in this process."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from console.common.sockets import DISMISSED, SignedInSocket, Ticket, valid_tickets
from console.conversations.frames import Audience, Framer
from console.conversations.timeline import Scope
from taskbay.accounts.models import User
from taskbay.agents.access import holders
from taskbay.agents.models import Level
from taskbay.db import threads
from taskbay.db.reads import snapshot
from taskbay.live import listen
from taskbay.tasks.changes import group_of
from taskbay.tasks.models import Conversation, Task

logger = logging.getLogger(__name__)

COALESCE_SECONDS = 0.05
RECHECK_SECONDS = 5


class TimelineSocket(SignedInSocket):
    """The browser sends the version that it shows, and gets what has changed from then on.

    After a space it may add the position back to which it has loaded.
    """

    _conversation_id: UUID | None = None
    _joined: "tuple[Feed, Viewer] | None" = None

    async def admits(self, user: User) -> bool:
        route = self.scope["url_route"]["kwargs"]
        self._task_id = route.get("task_id")
        self._conversation_id = await threads.viewers.run(_conversation_id, user, **route)
        return self._conversation_id is not None

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        with suppress(ValueError):
            version, _, oldest = (text_data or "")[:40].partition(" ")
            dismiss = partial(self.close, DISMISSED)
            viewer = Viewer(self.ticket, int(version[:18]), self.send, dismiss)
            viewer.oldest = int(oldest[:18]) if oldest else None
            if self._conversation_id:
                feed = Feed.join(viewer, self._conversation_id, self._task_id)
                self.release()
                self._joined = feed, viewer

    def release(self) -> None:
        if self._joined:
            feed, viewer = self._joined
            feed.leave(viewer)


def _conversation_id(
    user: User, conversation_id: UUID | None = None, task_id: UUID | None = None
) -> UUID | None:
    if task_id:
        tasks = Task.objects.readable_by(user).filter(pk=task_id)
        return tasks.values_list("conversation", flat=True).first()
    conversations = Conversation.objects.readable_by(user).filter(pk=str(conversation_id))
    return conversations.values_list("pk", flat=True).first()


@dataclass(eq=False, slots=True)
class Viewer:
    ticket: Ticket
    version: int
    send: Callable[[str], Awaitable[None]]
    dismiss: Callable[[], Awaitable[None]]
    joining: bool = True
    oldest: int | None = None


@dataclass(frozen=True, slots=True)
class _Reading:
    version: int
    frames: dict[Viewer, str]  # Only for those who may still watch.


class Feed:
    _open: dict[tuple[UUID, UUID | None], "Feed"] = {}

    def __init__(self, conversation_id: UUID, task_id: UUID | None) -> None:
        self._key = conversation_id, task_id
        self._viewers: set[Viewer] = set()
        self._framer = Framer()
        self._wake: Callable[[], None] = lambda: None
        self._reader = asyncio.create_task(self._run())

    @classmethod
    def join(cls, viewer: Viewer, conversation_id: UUID, task_id: UUID | None) -> "Feed":
        key = conversation_id, task_id
        feed = cls._open[key] = cls._open.get(key) or cls(*key)
        feed._viewers.add(viewer)
        feed._wake()
        return feed

    def leave(self, viewer: Viewer) -> None:
        self._viewers.discard(viewer)
        if not self._viewers and self._open.get(self._key) is self:
            del self._open[self._key]
            self._reader.cancel()

    async def _run(self) -> None:
        async with listen(group_of(self._key[0])) as wakeups:
            self._wake = wakeups.set
            wakeups.set()
            while True:
                await wakeups.next(RECHECK_SECONDS)
                # The first change after a quiet spell goes out at once. Those after it gather.
                gathering = asyncio.create_task(asyncio.sleep(COALESCE_SECONDS))
                try:
                    await self._tell(list(self._viewers))
                except Exception:
                    logger.exception("A live update failed.")
                    self._framer = Framer()
                await gathering

    async def _tell(self, viewers: list[Viewer]) -> None:
        reading = await threads.viewers.run(self._read, viewers)
        for viewer in viewers:
            viewer.version, viewer.joining = reading.version, False
            if viewer not in self._viewers:
                continue
            if viewer not in reading.frames:
                await viewer.dismiss()
            elif frame := reading.frames[viewer]:
                await viewer.send(frame)

    @snapshot()
    def _read(self, viewers: list[Viewer]) -> _Reading:
        conversation_id, task_id = self._key
        conversations = Conversation.objects.select_related("agent")
        conversation = conversations.filter(pk=conversation_id).first()
        tasks = conversation.tasks.defer("memory") if conversation else Task.objects.none()
        task = tasks.filter(pk=task_id).first() if task_id else None
        if not conversation or (task_id and not task):
            return _Reading(0, {})
        viewing = Scope(conversation, task)

        scope = conversation.agent_id, viewing.subject.skill_id
        tickets = {viewer.ticket for viewer in viewers}
        operating = valid_tickets(tickets, holders(*scope, Level.OPERATE))
        reading = operating | valid_tickets(tickets - operating, holders(*scope))
        audiences = {
            viewer: Audience(viewer.version, viewer.ticket in operating, viewer.joining)
            for viewer in viewers
            if viewer.ticket in reading
        }
        oldest = min((each.oldest for each in audiences if each.oldest is not None), default=None)
        frames = self._framer.frames(viewing, set(audiences.values()), oldest)
        told = {viewer: frames.get(audience, "") for viewer, audience in audiences.items()}
        return _Reading(conversation.version, told)
