"""Keeping open timelines current.

One reader serves all of this process's. It fetches what was appended to them and checks their
viewers' access, together. A timeline that has had any other change is drawn by itself.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection
from contextvars import Context
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from console.common.sockets import Ticket, Watcher, levels_of
from console.conversations import appended
from console.conversations.frames import Audience, Framer
from console.conversations.timeline import SILENCE, Scope
from taskbay.agents.models import Level
from taskbay.db import prepared, rows, threads
from taskbay.db.batcher import rest_after
from taskbay.db.reads import snapshot
from taskbay.live import Wakeups, subscription
from taskbay.tasks.changes import group_of
from taskbay.tasks.models import Conversation, Task

logger = logging.getLogger(__name__)

# Between two drawings of one timeline. Appends do not wait for this.
COALESCE_SECONDS = 0.05
RECHECK_SECONDS = 5
LONGEST_REST_SECONDS = 0.01

_thread = threads.Pool("timelines", 1)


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


@dataclass(slots=True)
class _Shown:
    """What a timeline's viewers were last drawn, and have had appended since."""

    version: int
    levels: dict[Viewer, tuple[Watcher, Level]]
    # When a task will have to be shown as silent, and whether one is.
    good_until: float
    has_silence: bool


class Feed:
    """One timeline, and those who watch it in this process."""

    def __init__(self, conversation_id: UUID, task_id: UUID | None) -> None:
        self.group, self.task_id = group_of(conversation_id), task_id
        self.viewers: set[Viewer] = set()
        self.drawing: asyncio.Task[None] | None = None
        self._conversation_id = conversation_id
        self._framer = Framer()
        self._shown: _Shown | None = None
        self._drawn_at = -math.inf

    @classmethod
    def join(cls, viewer: Viewer, conversation_id: UUID, task_id: UUID | None) -> "Feed":
        feed = Reader.add(cls(conversation_id, task_id))
        feed.viewers.add(viewer)
        return feed

    def leave(self, viewer: Viewer) -> None:
        if viewer in self.viewers:
            self.viewers.remove(viewer)
            if not self.viewers:
                Reader.remove(self)

    @property
    def is_settled(self) -> bool:
        """Whether all its viewers have the same picture, which appends alone would keep true."""
        shown = self._shown
        return bool(
            shown and shown.levels.keys() >= self.viewers and time.time() < shown.good_until
        )

    async def tell(self, reading: _Reading) -> None:
        for viewer, frame in reading.frames.items():
            viewer.version, viewer.joining = reading.version, False
            if frame and viewer in self.viewers:
                await viewer.send(frame)

    async def draw(self) -> None:
        await asyncio.sleep(self._drawn_at + COALESCE_SECONDS - time.monotonic())
        self._drawn_at, viewers = time.monotonic(), list(self.viewers)
        try:
            reading = await threads.viewers.run(self._draw, viewers)
            await self.tell(reading)
            for viewer in self.viewers.intersection(viewers) - reading.frames.keys():
                await viewer.dismiss()
        except Exception:
            logger.exception("A live update failed.")
            self.forget()

    def forget(self) -> None:
        """After a failure, the next drawing goes by each viewer's own version alone."""
        self._framer, self._shown = Framer(), None

    @snapshot()
    def _draw(self, viewers: list[Viewer]) -> _Reading:
        earlier, self._shown = self._shown.levels if self._shown else {}, None
        conversation = next(iter(_with_agent(self._conversation_id)), None)
        task = rows.find(Task, self.task_id) if self.task_id else None
        if not conversation or (self.task_id and not task):
            return _Reading(0, {})
        if task:
            task.conversation, task.agent = conversation, conversation.agent

        work = conversation.agent_id, (task or conversation).skill_id, conversation.pk
        watchers = {viewer: Watcher(viewer.ticket, *work) for viewer in viewers}
        found = levels_of(set(watchers.values()))
        levels = {viewer: (each, found[each]) for viewer, each in watchers.items() if each in found}
        # One whose level has changed has had none of the frames for their new level.
        joining = {each for each in levels if each.joining or levels[each] != earlier.get(each)}
        audiences = {
            viewer: Audience(viewer.version, level is Level.OPERATE, viewer in joining)
            for viewer, (_, level) in levels.items()
        }
        oldest = min((each.oldest for each in audiences if each.oldest is not None), default=None)
        viewing = Scope(conversation, task, Level.OPERATE in found.values())
        silent = viewing.silent_tasks
        frames = self._framer.frames(viewing, set(audiences.values()), oldest)

        heard = [t.heard_at for t in viewing.open_tasks if t.is_active and t not in silent]
        good_until = (min(heard) + SILENCE).timestamp() if heard else math.inf
        self._shown = _Shown(conversation.version, levels, good_until, bool(silent))
        told = {viewer: frames.get(audience, "") for viewer, audience in audiences.items()}
        return _Reading(conversation.version, told)

    @staticmethod
    def read_together(feeds: Collection["Feed"]) -> dict["Feed", _Reading]:
        """Frames for the settled feeds that need no drawing. Access is read after the content."""
        shown = {feed: feed._shown for feed in feeds if feed._shown}
        marks = [appended.Mark(f._conversation_id, f.task_id, s.version) for f, s in shown.items()]
        found = appended.since(marks)
        levels = levels_of({watcher for s in shown.values() for watcher, _ in s.levels.values()})
        readings = {}
        for (feed, last), news in zip(shown.items(), found, strict=True):
            if not news or (last.has_silence and news.version != last.version):
                continue
            if any(levels.get(watcher) is not level for watcher, level in last.levels.values()):
                continue
            if (frame := feed._framer.frame_of(news.version, news.appended)) is not None:
                last.version = news.version
                readings[feed] = _Reading(news.version, dict.fromkeys(last.levels, frame))
        return readings


@prepared.select
def _with_agent(conversation_id: UUID) -> QuerySet[Conversation]:
    return Conversation.objects.select_related("agent").filter(pk=conversation_id)


class Reader:
    """Wakes for this process's feeds, and has each told what is new."""

    _running: "Reader | None" = None

    def __init__(self) -> None:
        self._feeds: dict[str, dict[UUID | None, Feed]] = {}
        self._missed: set[Feed] = set()
        self._wakeups = Wakeups()
        self._task = asyncio.create_task(self._run(), context=Context())

    @classmethod
    def add(cls, feed: Feed) -> Feed:
        """Returns the feed, or else the one that is open for the same timeline."""
        reader = cls._running = cls._running or cls()
        reader._wakeups.join(feed.group)
        return reader._feeds.setdefault(feed.group, {}).setdefault(feed.task_id, feed)

    @classmethod
    def remove(cls, feed: Feed) -> None:
        reader = cls._running
        assert reader
        reader._missed.discard(feed)
        if feed.drawing:
            feed.drawing.cancel()
        del reader._feeds[feed.group][feed.task_id]
        if not reader._feeds[feed.group]:
            del reader._feeds[feed.group]
            reader._wakeups.leave(feed.group)
        if not reader._feeds:
            cls._running = None
            reader._task.cancel()

    async def _run(self) -> None:
        async with subscription():
            recheck_at = time.monotonic() + RECHECK_SECONDS
            while True:
                woken = await self._wakeups.next(recheck_at - time.monotonic())
                if (began := time.monotonic()) >= recheck_at:
                    woken, recheck_at = set(self._feeds), began + RECHECK_SECONDS
                feeds = [feed for group in woken for feed in self._feeds.get(group, {}).values()]
                await self._look_at(feeds)
                await asyncio.sleep(rest_after(began, len(feeds), LONGEST_REST_SECONDS))

    async def _look_at(self, feeds: Collection[Feed]) -> None:
        self._missed.update(feed for feed in feeds if feed.drawing)
        free = [feed for feed in feeds if not feed.drawing]
        settled, readings = [feed for feed in free if feed.is_settled], {}
        try:
            readings = await _thread.run(Feed.read_together, settled) if settled else {}
            for feed, reading in readings.items():
                await feed.tell(reading)
        except Exception as error:
            logger.warning("A shared reading failed, so each timeline goes by itself: %r", error)
            readings = {}
            for feed in settled:
                feed.forget()
        for feed in free:
            if feed not in readings and feed.viewers:
                feed.drawing = asyncio.create_task(self._draw(feed))

    async def _draw(self, feed: Feed) -> None:
        try:
            await feed.draw()
        finally:
            feed.drawing = None
            if feed in self._missed:
                self._missed.remove(feed)
                self._wakeups.wake(feed.group)
