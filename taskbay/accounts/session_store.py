"""Django's session engine, made to name a user only while their sign-in is admitted.

This is the one guard for the second factor. To every view, Django admin's included, a session that
owes it is a stranger's, whichever route called `auth.login`.
"""

import functools
from contextlib import suppress
from datetime import timedelta
from typing import Any

from asgiref.sync import sync_to_async
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db import DatabaseError, transaction
from django.db.models.functions import Now
from django.utils import timezone

from taskbay.accounts.models import SignIn
from taskbay.db import given

_SEEN_RESOLUTION = timedelta(minutes=5)


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        key = self.session_key or ""
        stored, user_id, unseen = _lookup()([[key if key.isalnum() else ""]])[0]
        # Django's own way of finding nothing also drops the key.
        data: dict[str, Any] = self.decode(stored) if stored else super().load()
        data.pop(SESSION_KEY, None)
        if user_id:
            data[SESSION_KEY] = str(user_id)
        if unseen:
            # A store that is full or read-only can still be read.
            with suppress(DatabaseError), transaction.atomic():
                SignIn.objects.filter(session=key).update(seen_at=timezone.now())
        return data

    @transaction.atomic
    def cycle_key(self) -> None:
        """The sign-in goes with the session to its new key."""
        data, old = dict(self.items()), self.session_key
        self.create()
        self.update(data)
        if old:
            SignIn.objects.filter(session=old).update(session=self.session_key)
            self.delete(old)

    def is_empty(self) -> bool:
        """Django deletes the cookie of an empty session, so an unknown key must not count as one.

        Another tab's request may bear the old key, and be answered after the new one was set.
        """
        return self.modified and super().is_empty()

    async def aload(self) -> dict[str, Any]:
        return await sync_to_async(self.load)()

    async def acycle_key(self) -> None:
        await sync_to_async(self.cycle_key)()


@functools.cache
def _lookup() -> given.Lookup:
    """Every page asks this, so it is one statement that is built once."""
    key = given.column("key")
    sign_in = SignIn.objects.filter(session=key)
    return given.lookup(
        Session.objects.filter(pk=key, expire_date__gt=Now()).values("session_data"),
        sign_in.admitted().values("user"),
        sign_in.exclude(seen_at__gt=Now() - _SEEN_RESOLUTION).values("pk"),
        key="text",
    )
