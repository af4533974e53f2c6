"""What every WebSocket of the console shares: who may open one, and how long it may stay open."""

import functools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.db.models import Exists, QuerySet

from taskbay.accounts import sessions
from taskbay.accounts.models import SignIn, User
from taskbay.agents.access import holders
from taskbay.agents.models import Level
from taskbay.db import given, threads
from taskbay.protocol.origins import origin_of
from taskbay.tasks.models.conversations import insiders

# The browser does not reconnect after this close code.
DISMISSED = 4403
# After this one it does, with the cookie that it has by then.
KEY_CHANGED = 4401

_TICKET = {"user": "bigint", "session": "text"}


@dataclass(frozen=True, slots=True)
class Ticket:
    """A session as it was when a socket opened. A new password ends it, as it does for pages."""

    user_id: int
    session_key: str = field(repr=False)
    password_hash: str = field(repr=False)


class Watcher(NamedTuple):
    """Someone who watches one skill's work in a conversation."""

    ticket: Ticket
    agent_id: UUID
    skill_id: str
    conversation_id: UUID


def valid_tickets(tickets: Collection[Ticket], users: QuerySet[User]) -> set[Ticket]:
    """The tickets whose session goes on, and whose user is one of `users`."""
    lookup = given.lookup(_password_of(users), **_TICKET)
    found = lookup((each.user_id, each.session_key) for each in tickets)
    return {each for each, (now,) in zip(tickets, found, strict=True) if now == each.password_hash}


def levels_of(watchers: Collection[Watcher]) -> dict[Watcher, Level]:
    """What each may do by now, in one statement. Those who may no longer watch are left out."""
    found = _level_lookup()(
        (each.ticket.user_id, each.ticket.session_key, *each[1:]) for each in watchers
    )
    return {
        each: Level.OPERATE if operates else Level.READ
        for each, (password, operates) in zip(watchers, found, strict=True)
        if password == each.ticket.password_hash
    }


@functools.cache
def _level_lookup() -> given.Lookup:
    work = given.column("agent"), given.column("skill")
    operator = holders(*work, Level.OPERATE).filter(pk=given.column("user")).values("pk")
    readers = holders(*work).filter(insiders(given.column("conversation")))
    return given.lookup(
        _password_of(readers), operator, **_TICKET, agent="uuid", skill="text", conversation="uuid"
    )


def _password_of(users: QuerySet[User]) -> QuerySet[User, Any]:
    session = SignIn.objects.admitted().filter(session=given.column("session"))
    return users.filter(Exists(session), pk=given.column("user")).values("password")


class SignedInSocket(AsyncWebsocketConsumer):
    """Takes a signed-in user on one of our own pages, and no one else."""

    # A shared reader hears the announcements, so a socket needs no channel of its own.
    channel_layer_alias = ""

    ticket: Ticket

    async def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            await super().__call__(*args, **kwargs)
        finally:
            self.release()

    async def connect(self) -> None:
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME, "")
        sign_in = await threads.viewers.run(sessions.admitted, key)
        if sign_in and self._is_same_origin() and await self.admits(sign_in.user):
            self.ticket = Ticket(sign_in.user_id, key, sign_in.user.password)
            self._sign_in_id = sign_in.pk
            await self.accept()
        else:
            await self.close()

    async def dismiss(self) -> None:
        """Its ticket is no longer good.

        If the session goes on under a new key, its browser can come back, and a thief of the old
        key cannot.
        """
        key = self.ticket.session_key
        goes_on = await threads.viewers.run(sessions.has_new_key, self._sign_in_id, key)
        await self.close(KEY_CHANGED if goes_on else DISMISSED)

    async def admits(self, user: User) -> bool:
        return True

    def release(self) -> None:
        """The socket has ended, in whatever way."""

    def _is_same_origin(self) -> bool:
        headers = dict(self.scope["headers"])
        origin = origin_of(headers.get(b"origin", b"").decode("latin-1"))
        host = headers.get(b"host", b"").decode("latin-1")
        ours = (
            origin_of(f"{urlsplit(origin).scheme}://{host}"),
            origin_of(settings.TASKBAY_PUBLIC_URL),
        )
        return bool(origin) and origin in ours
