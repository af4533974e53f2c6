"""Keeps a socket to Slack open beside each relay, for as long as an app is installed.

Slack hands each press to any one of an app's sockets, so relays need not agree on who listens.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from django.utils import timezone

from taskbay.db.threads import Pool
from taskbay.live import listen
from taskbay.slack import api
from taskbay.slack.installation import GROUP
from taskbay.slack.models import HEARTBEAT, Installation

if TYPE_CHECKING:
    from taskbay.slack.sockets import Socket

logger = logging.getLogger(__name__)

IDLE_SECONDS = 60  # Installing the app also sends a wake-up.
LONGEST_WAIT_SECONDS = 60

# A socket that Slack ends sooner was turned away, as the eleventh is, and not merely refreshed.
_SHORTEST_LIFE_SECONDS = 30

_thread = Pool("slack", 1)


async def run() -> None:
    """Listen until cancelled."""
    async with listen(GROUP) as wakeups:
        loop = asyncio.get_running_loop()
        listener = Listener(partial(loop.call_soon_threadsafe, wakeups.wake, GROUP))
        wait = 0.0
        try:
            while True:
                await wakeups.next(wait)
                try:
                    wait = await _thread.run(listener.tend)
                except Exception as error:
                    logger.warning("The socket to Slack could not be checked: %r", error)
                    wait = HEARTBEAT.total_seconds()
        finally:
            listener.replace(None)


class Listener:
    def __init__(self, wake: Callable[[], object]) -> None:
        self._wake = wake
        self._socket: Socket | None = None
        self._token = ""
        self._failures = 0
        self._next_try = 0.0

    def tend(self) -> float:
        """Open, replace or close the socket as needed. Returns the seconds until the next look."""
        app = Installation.objects.first()
        if (token := app.encrypted_app_token if app else "") != self._token:
            self._token, self._failures, self._next_try = token, 0, 0
            self.replace(None)
        if not app:
            return IDLE_SECONDS
        row = Installation.objects.filter(encrypted_app_token=token)
        if not self._is_listening and time.monotonic() >= self._next_try:
            try:
                self._open(app)
            except api.Failure as failure:
                logger.warning("No socket to Slack could be opened: %s", failure)
                self._next_try = max(self._next_try, time.monotonic() + failure.wait)
                row.update(error=str(failure))
        if self._is_listening:
            row.update(heard_at=timezone.now(), error="")
            return HEARTBEAT.total_seconds()
        return min(max(self._next_try - time.monotonic(), 0), HEARTBEAT.total_seconds())

    def replace(self, socket: "Socket | None") -> None:
        old, self._socket = self._socket, socket
        if old:  # Closing waits for the socket's threads, for some seconds.
            threading.Thread(target=old.close, daemon=True).start()

    @property
    def _is_listening(self) -> bool:
        return bool(self._socket and not self._socket.is_spent)

    def _open(self, app: Installation) -> None:
        """The old socket is closed only afterwards, since Slack warns of its end in advance."""
        from taskbay.slack.sockets import Socket

        now = time.monotonic()
        if now - self._next_try > _SHORTEST_LIFE_SECONDS:
            self._failures = 0
        self._next_try = now + min(2**self._failures, LONGEST_WAIT_SECONDS)
        self._failures += 1
        self.replace(Socket(app, self._wake))
