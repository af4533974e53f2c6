"""Keeps the frame of every open page current: its counts, and what it watches.

A browser hears only its own counts and a stamp of what it shows, and only when those change. So
it learns nothing of work that it cannot read, not even that something happened.
"""

import asyncio
import functools
import json
import logging
import math
import time
from collections.abc import Collection
from uuid import UUID

from django.core.exceptions import BadRequest, TooManyFieldsSent
from django.http import QueryDict

from console.approvals.review import Review
from console.common.sockets import DISMISSED, SignedInSocket, valid_tickets
from console.inbox import note_views, rows, shown_rows
from console.inbox.filter_forms import filters_in
from console.inbox.marks import marks_for
from console.notifications import lines
from taskbay.accounts.models import User
from taskbay.db.reads import snapshot
from taskbay.db.threads import Pool
from taskbay.inbox import queries
from taskbay.inbox.items import INBOX_GROUP
from taskbay.live import listen
from taskbay.notifications import unread
from taskbay.web.lookout import Caller, Lookout

logger = logging.getLogger(__name__)

COALESCE_SECONDS = 0.2
# Changes to grants, policies and sessions wake nobody, and a wake-up may be lost.
RECHECK_SECONDS = 10
# Under a flood of changes, reading takes at most one part in this many of the time.
_REST_FACTOR = 10
_MOST_WATCHED = 6
_LONGEST_WATCH = 5000  # A filter may name a tool of 200 characters, each escaped.

_reader = Pool("pulse", 1)


class CountsSocket(SignedInSocket):
    """The browser names what it watches, such as `inbox:VIEW:CURSOR:FILTERS`, or sends nothing.

    Further things, such as `notes:ID`, may follow, each after a space.
    """

    watch = ""
    told = ""

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        self.watch, self.told = (text_data or "")[:_LONGEST_WATCH], ""
        Reader.join(self)

    def release(self) -> None:
        Reader.leave(self)


class Reader:
    """One reader for all the sockets of this process."""

    _running: "Reader | None" = None

    def __init__(self) -> None:
        self._sockets: set[CountsSocket] = set()
        self._joined: set[CountsSocket] = set()
        self._tasks = [asyncio.create_task(self._run()), asyncio.create_task(self._greet())]
        self._arrival = asyncio.Event()
        self._telling = asyncio.Lock()
        self._lookout = Lookout[CountsSocket](marks_of, RECHECK_SECONDS)

    @classmethod
    def join(cls, socket: CountsSocket) -> None:
        reader = cls._running = cls._running or cls()
        reader._sockets.add(socket)
        reader._lookout.add(socket, functools.partial(reader._single_out, socket))
        reader._single_out(socket)

    @classmethod
    def leave(cls, socket: CountsSocket) -> None:
        if reader := cls._running:
            reader._sockets.discard(socket)
            reader._lookout.discard(socket)
            if not reader._sockets:
                cls._running = None
                for task in reader._tasks:
                    task.cancel()

    def _single_out(self, socket: CountsSocket) -> None:
        self._joined.add(socket)
        self._arrival.set()

    async def _run(self) -> None:
        async with listen(INBOX_GROUP) as wakeups:
            while True:
                await wakeups.next(math.inf)
                began = time.monotonic()
                await self._tell(list(self._sockets))
                spent = time.monotonic() - began
                await asyncio.sleep(min(max(COALESCE_SECONDS, spent * _REST_FACTOR), 5))

    async def _greet(self) -> None:
        """Every page that loads opens a socket, which is no reason to read for all the others."""
        while await self._arrival.wait():
            self._arrival.clear()
            joined, self._joined = self._joined, set()
            await self._tell(joined)
            await asyncio.sleep(COALESCE_SECONDS)

    async def _tell(self, sockets: Collection[CountsSocket]) -> None:
        try:
            async with self._telling:
                watches = {socket: socket.watch for socket in sockets}
                messages = await _reader.run(_read, watches)
                for socket in self._sockets.intersection(sockets):
                    if socket not in messages:
                        await socket.close(DISMISSED)
                    elif socket.watch == watches[socket] and socket.told != messages[socket]:
                        socket.told = messages[socket]
                        await socket.send(socket.told)
        except Exception:
            logger.exception("The inbox could not be brought up to date.")
            self._lookout.forget()


def marks_of(sockets: Collection[CountsSocket]) -> dict[CountsSocket, object]:
    callers = {each: Caller(each.ticket.user_id, each.ticket.session_key) for each in sockets}
    marks = marks_for(set(callers.values()))
    return {socket: marks[caller] for socket, caller in callers.items()}


@snapshot()
def _read(watches: dict[CountsSocket, str]) -> dict[CountsSocket, str]:
    """A message for each socket whose session goes on."""
    active = User.objects.filter(is_active=True)
    valid = valid_tickets({socket.ticket for socket in watches}, active)
    users = active.in_bulk({ticket.user_id for ticket in valid})
    counts, stamp = functools.cache(_counts), functools.cache(_stamp)

    def message(user: User, watches: str) -> str:
        first, *others = watches.split(" ")[:_MOST_WATCHED]
        more = {"stamps": {each: stamp(user, each) for each in others}} if others else {}
        return json.dumps(counts(user) | {"stamp": stamp(user, first)} | more)

    return {
        socket: message(user, watch)
        for socket, watch in watches.items()
        if socket.ticket in valid and (user := users[socket.ticket.user_id])
    }


def _counts(user: User) -> dict[str, object]:
    return {"inbox": queries.count(user), "unread": unread.count(user)}


def _stamp(user: User, watch: str) -> str:
    try:
        match watch.split(":"):
            case ["inbox", view, after, *query]:
                filters = filters_in(QueryDict("".join(query)))
                return rows.listing(user, rows.View(view), after, filters).stamp
            case ["notifications", after]:
                return lines.listing(user, after).stamp
            case ["task", task_id]:
                return rows.listing_of_task(user, UUID(task_id)).stamp
            case ["shown", *groups]:
                return shown_rows.stamp(user, groups)
            case ["notes", pk]:
                return note_views.stamp(user, UUID(pk))
            case ["approval", pk] if review := Review.find(user, UUID(pk)):
                return review.stamp
    except (ValueError, BadRequest, TooManyFieldsSent):
        pass
    return ""
