"""What every WebSocket of the console shares: who may open one, and how long it may stay open."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.protocol.origins import origin_of

# The browser does not reconnect after this close code.
DISMISSED = 4403


@dataclass(frozen=True, slots=True)
class Ticket:
    """A session as it was when a socket opened. A new password ends it, as it does for pages."""

    user_id: int
    session_key: str = field(repr=False)
    password_hash: str = field(repr=False)


def valid_tickets(tickets: Collection[Ticket], users: QuerySet[User]) -> set[Ticket]:
    """The tickets whose session goes on, and whose user is one of `users`."""
    holders = users.filter(pk__in={ticket.user_id for ticket in tickets})
    passwords = dict(holders.values_list("pk", "password"))
    held = [each for each in tickets if passwords.get(each.user_id) == each.password_hash]
    keys = {ticket.session_key for ticket in held}
    sessions = Session.objects.filter(pk__in=keys, expire_date__gt=timezone.now())
    live = set(sessions.values_list("pk", flat=True))
    return {ticket for ticket in held if ticket.session_key in live}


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
        user = self.scope["user"]
        if isinstance(user, User) and self._is_same_origin() and await self.admits(user):
            self.ticket = Ticket(user.pk, self.scope["session"].session_key or "", user.password)
            await self.accept()
        else:
            await self.close()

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
