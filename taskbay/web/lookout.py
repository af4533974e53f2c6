"""One periodic look at the database for all the idle readers of a kind.

A wake-up may be lost, and a change of access sends none. So each reader has a *mark*: cheap facts
that change whenever its view or its access may have. A mark decides nothing. A reader whose mark
has changed is woken, and reads for itself with all its own checks.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context
from itertools import groupby
from operator import itemgetter
from typing import Generic, NamedTuple, Self, TypeVar

from django.contrib.sessions.models import Session
from django.http import HttpRequest
from django.utils import timezone

from taskbay.accounts.models import ApiToken, Team, User
from taskbay.agents.models import Grant
from taskbay.db.threads import viewers

logger = logging.getLogger(__name__)

R = TypeVar("R")


class Lookout(Generic[R]):
    """It runs while it has readers. Its first look at a reader wakes it, having no earlier mark."""

    def __init__(self, marks_of: Callable[[list[R]], Mapping[R, object]], seconds: float) -> None:
        self._marks_of, self._seconds = marks_of, seconds
        self._wakers: dict[R, Callable[[], None]] = {}
        self._marks: Mapping[R, object] = {}

    def add(self, reader: R, wake: Callable[[], None]) -> None:
        if not self._wakers:
            # Not in the context of the request that happens to be first.
            self._task = asyncio.create_task(self._run(), context=Context())
        self._wakers[reader] = wake

    def discard(self, reader: R) -> None:
        if self._wakers.pop(reader, None) and not self._wakers:
            self._task.cancel()
            self._marks = {}

    @contextmanager
    def watching(self, reader: R, wake: Callable[[], None]) -> Iterator[None]:
        self.add(reader, wake)
        try:
            yield
        finally:
            self.discard(reader)

    def forget(self) -> None:
        """Wake everyone at the next look."""
        self._marks = {}

    def wake_all(self) -> None:
        for wake in self._wakers.values():
            wake()

    async def look(self) -> None:
        readers = list(self._wakers)
        try:
            marks = await viewers.run(self._marks_of, readers)
        except Exception as error:
            logger.warning("Idle readers could not be checked together: %r", error)
            marks = {}
        earlier, self._marks = self._marks, marks
        for reader in readers:
            is_same = reader in marks and reader in earlier and marks[reader] == earlier[reader]
            if not is_same and (wake := self._wakers.get(reader)):
                wake()

    async def _run(self) -> None:
        while True:
            await asyncio.sleep(self._seconds)
            await self.look()


class Caller(NamedTuple):
    user_id: int
    session_key: str | None

    @classmethod
    def of(cls, request: HttpRequest, user_id: int) -> Self:
        """Beside a token, the session's cookie has not been looked at, and could hold anything."""
        return cls(user_id, request.session.session_key if request.session.accessed else None)


def access_marks(callers: Collection[Caller]) -> dict[Caller, object]:
    """All that each caller's access rests on: account, tokens, session, teams and grants."""
    ids = {caller.user_id for caller in callers}
    members = Team.members.through.objects.filter(user__in=ids)
    grant = "agent", "skill_id", "level"
    of_teams = Grant.objects.filter(team__in=members.values("team")).values_list("team", *grant)
    teams = {
        team: frozenset(rows) for team, rows in groupby(of_teams.order_by("team"), itemgetter(0))
    }
    facts = defaultdict[int, set[object]](set)
    for rows in (
        User.objects.filter(pk__in=ids).values_list("pk", "is_active", "role", "password"),
        ApiToken.objects.unexpired().filter(user__in=ids).values_list("user", "digest"),
        [(user, team, teams.get(team)) for user, team in members.values_list("user", "team")],
        Grant.objects.filter(user__in=ids).values_list("user", *grant),
    ):
        for row in rows:
            facts[row[0]].add(row)
    keys = {caller.session_key for caller in callers}
    live = Session.objects.filter(pk__in=keys, expire_date__gt=timezone.now())
    sessions = dict(live.values_list("pk", "session_data"))
    return {each: (facts[each.user_id], sessions.get(each.session_key or "")) for each in callers}
