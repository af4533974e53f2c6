"""The life of one request to a person: asked, waited for, and then taken or withdrawn.

Each request is a task of its own. Taking its reply and withdrawing it use the same idempotency
key, so Taskbay lets only one of the two happen, whichever processes try.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from uuid import uuid4

from taskbay_client import exactjson
from taskbay_client.errors import (
    AlreadyRun,
    ApiError,
    Canceled,
    TaskbayError,
    TimedOut,
    Unreachable,
)
from taskbay_client.exactjson import JsonObject
from taskbay_client.flows import Call, Deadline, Flow
from taskbay_client.server import Server
from taskbay_client.webhook import HURRY, Hook, logger

EXTENSIONS = "https://extensions.allsrc.dev/agent-taskbay"

# A task that is deleted, or ended by a twin, wakes no poll. It is noticed after this long.
_POLL_SECONDS = 20.0
_WITHDRAWN = "Another process withdrew or replaced the request."
_OUTCOME = "outcome"
_TAKEN = "key_reused", "finished"


@dataclass(frozen=True, slots=True)
class Venue:
    """Where a desk's requests go."""

    server: Server
    context: str
    on_waiting: Callable[[str], object] | None


class Request:
    def __init__(
        self,
        venue: Venue,
        parts: Sequence[JsonObject],
        extension: str,
        key: str | None,
        timeout: float | None,
    ) -> None:
        if key is not None and not (isinstance(key, str) and key):
            raise ValueError("A key is a string that is not empty.")
        self.url = ""
        self.hook = Hook(venue.server, uuid4().hex, venue.context)
        self._venue, self._parts, self._extension, self._key = venue, parts, extension, key
        self._message_id = exactjson.digest(list(parts))
        self._deadline = Deadline(timeout)
        self._may_be_open = self._has_ended = self._has_continued = False

    def reply(self) -> Flow[JsonObject]:
        """Ask, and wait for an answer or a cancellation. Raises `Canceled` and `TimedOut`."""
        try:
            task = yield from self._open()
            return (yield from self._wait(task))
        except (GeneratorExit, Canceled):
            raise
        except BaseException as error:
            is_withdrawn = self._may_be_open and (yield from self._withdraw(error))
            if is_withdrawn and isinstance(error, Unreachable) and not self._deadline.left:
                raise TimedOut("Nobody answered in time.") from error
            raise

    def take(self, state: str, text: str = "") -> Flow[None]:
        """End the task, unless it was canceled first. Every twin may take the same reply."""
        if self._has_ended:
            return
        hook = replace(self.hook, context="")
        # Taskbay refuses a working status, and with it the whole batch, once a task has ended.
        events = hook.status("WORKING"), hook.status(state, [{"text": text}] if text else [])
        try:
            yield from hook.post(*events, once=_OUTCOME, until=self._at_least_patience())
        except ApiError as error:
            if error.code not in _TAKEN:
                raise
            yield from self._raise_if_canceled()
        except GeneratorExit:
            raise
        except BaseException as error:
            yield from self._withdraw(error)
            raise

    def claim(self) -> Flow[None]:
        """Take the reply for this call alone. Raises `AlreadyRun` and `Canceled`."""
        used = AlreadyRun(f"This approval has been used for another run: {self.url}")
        if self._has_continued:  # Retention may since have deleted that run's idempotency key.
            raise used
        claim = self.hook.status("WORKING", [{"text": "Running the approved call."}], uuid4().hex)
        try:
            yield from self.hook.post(claim, once=_OUTCOME, until=self._at_least_patience())
        except ApiError as error:
            if error.code not in _TAKEN:
                raise
            yield from self._raise_if_canceled()
            raise used from None
        except GeneratorExit:
            raise
        except BaseException:
            # Only repeating the claim tells whether it is this call's to give up.
            try:
                yield from self.hook.post(claim, once=_OUTCOME, until=Deadline(HURRY))
            except TaskbayError as error:
                logger.warning("The approved call did not run here: %s %s", self.url, error)
            else:
                text = "The program stopped before the call, which did not run."
                yield from self.hook.end("CANCELED", text, hurried=True)
            raise

    def _open(self) -> Flow[JsonObject]:
        until = Deadline(min(self._deadline.left, self.hook.server.patience))
        task = (yield from self._find(until)) if self._key else None
        if not task:
            yield from self._ask(until)
            task = yield from self._look()
        if task["withdrawn"]:
            raise Canceled(_WITHDRAWN)
        self._may_be_open = task["messageId"] == self._message_id
        if not self._may_be_open:
            raise ApiError("That key was used for a request with other content.", "key_reused")
        self.hook = replace(self.hook, server=replace(self.hook.server, has_answered=True))
        self.url = task["url"]
        if task["problem"] and not task["finished"]:
            raise ApiError(task["problem"], "invalid")
        return task

    def _find(self, until: Deadline) -> Flow[JsonObject | None]:
        """The key's request. A withdrawn one has had no effect, and makes way for another."""
        attempts = count(1)
        while True:
            self.hook = replace(self.hook, id=f"{exactjson.digest(self._key)}-{next(attempts)}")
            task = yield from self.hook.look(until)
            if not (task and task["withdrawn"]):
                return task

    def _ask(self, until: Deadline) -> Flow[None]:
        question = self.hook.status("INPUT_REQUIRED", self._parts, self._message_id)
        headers = {"A2A-Extensions": self._extension} if self._extension else {}
        self._may_be_open = True
        try:
            yield from self.hook.post(question, once="ask", headers=headers, until=until)
        except ApiError as error:
            self._may_be_open = False
            if error.code not in _TAKEN:  # Else a twin was first, and its task says with what.
                raise

    def _wait(self, task: JsonObject) -> Flow[JsonObject]:
        if task["state"] == "TASK_STATE_INPUT_REQUIRED":
            logger.info("Waiting for a person: %s", self.url)
            if self._venue.on_waiting:
                yield Call(partial(self._venue.on_waiting, self.url))
        after = "0"
        while True:
            had_ended = task["finished"]
            wait = 0 if had_ended else min(_POLL_SECONDS, self._deadline.left)
            page = yield from self.hook.poll(after, wait, self._deadline)
            # Read after the replies, so that none is taken from a question that replaced this one.
            task = yield from self._look()
            after = page["next"]
            self._has_ended, self._has_continued = task["finished"], task["continued"]
            if task["withdrawn"] or task["messageId"] != self._message_id:
                raise Canceled(_WITHDRAWN)
            for action in "cancel", "send":
                for reply in page["items"]:
                    if reply["action"] == action and not _is_overruled(reply, task):
                        return dict(reply)
            if had_ended:
                raise Canceled(task["problem"] or "The task ended without an answer.")
            if not (self._deadline.left or self._has_ended):
                raise TimedOut("Nobody answered in time.")

    def _look(self) -> Flow[JsonObject]:
        if not (task := (yield from self.hook.look(self._deadline))):
            raise Canceled("Taskbay no longer has the request.")
        return task

    def _raise_if_canceled(self) -> Flow[None]:
        if (yield from self._look())["state"] == "TASK_STATE_CANCELED":
            raise Canceled("The task was canceled before its answer was used.")

    def _withdraw(self, cause: BaseException) -> Flow[bool]:
        """Its words stay true if someone approves at the same moment."""
        why = "timed out" if isinstance(cause, TimedOut) else "stopped waiting"
        text = f"Withdrawn: the program {why}, and will not act on any answer."
        until = Deadline(0 if isinstance(cause, Unreachable) else HURRY)
        try:
            status = self.hook.status("CANCELED", [{"text": text}])
            yield from self.hook.post(status, once=_OUTCOME, until=until)
        except TaskbayError as error:
            if self.url and not (isinstance(error, ApiError) and error.code in _TAKEN):
                logger.warning("The request could not be withdrawn: %s %s", self.url, error)
            return False
        except KeyboardInterrupt:
            logger.warning("Interrupted again, so the request may still be open: %s", self.url)
            raise
        return True

    def _at_least_patience(self) -> Deadline:
        return Deadline(max(self._deadline.left, self.hook.server.patience))


def _is_overruled(reply: JsonObject, task: JsonObject) -> bool:
    """Whether it is an answer that a cancellation followed, which the next poll brings."""
    return bool(reply["action"] == "send" and task["state"] == "TASK_STATE_CANCELED")
