"""The agents' webhook: events about one task in, and its state and replies out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from taskbay_client.errors import ApiError, TaskbayError
from taskbay_client.exactjson import JsonObject
from taskbay_client.flows import Deadline, Flow
from taskbay_client.server import Server

logger = logging.getLogger("taskbay_client")

# How long Ctrl-C waits for its last report.
HURRY = 5.0

_LONGEST_REASON = 500


@dataclass(frozen=True, slots=True)
class Hook:
    """An id with a long run of hex digits has Taskbay name the task by its first words."""

    server: Server
    id: str
    context: str = ""

    def status(
        self, state: str, parts: Sequence[JsonObject] = (), message_id: str = ""
    ) -> JsonObject:
        status: JsonObject = {"state": f"TASK_STATE_{state}"}
        if parts:
            named = {"messageId": message_id} if message_id else {}
            status["message"] = {"role": "ROLE_AGENT", "parts": list(parts), **named}
        return self.event("statusUpdate", status=status)

    def event(self, kind: str, **fields: object) -> JsonObject:
        context = {"contextId": self.context} if self.context else {}
        return {kind: {"taskId": self.id, **context, **fields}}

    def post(self, *events: JsonObject, once: str = "", **options: Any) -> Flow[None]:
        """Of all the requests for this task that give the same `once`, only the first counts."""
        key = f"{self.id}:{once or uuid4().hex}"
        yield from self.server.call("POST", "", list(events), key=key, **options)

    def look(self, until: Deadline) -> Flow[JsonObject | None]:
        """The task as Taskbay has it, if it does."""
        try:
            params = {"remoteId": self.id}
            task: JsonObject = yield from self.server.call(
                "GET", "/task", params=params, until=until
            )
        except ApiError as error:
            if error.code != "not_found":
                raise
            return None
        return task

    def poll(self, after: str, wait: float, until: Deadline) -> Flow[JsonObject]:
        params = {"remoteId": self.id, "after": after, "wait": f"{wait:.3f}"}
        replies: JsonObject = yield from self.server.call(
            "GET", "/commands", params=params, until=until, held=wait
        )
        return replies

    def end(self, state: str, text: str = "", *, hurried: bool = False) -> Flow[None]:
        """The work is over either way, so a failure here must not hide its result or its error."""
        status = self.status(state, [{"text": text}] if text else [])
        try:
            yield from self.post(status, until=Deadline(HURRY) if hurried else None)
        except TaskbayError as error:
            logger.warning("The task's end was not reported, so it still looks open. %s", error)

    def fail(self, error: BaseException) -> Flow[None]:
        reason = ": ".join(filter(None, [type(error).__name__, str(error)[:_LONGEST_REASON]]))
        yield from self.end("FAILED", reason, hurried=not isinstance(error, Exception))
