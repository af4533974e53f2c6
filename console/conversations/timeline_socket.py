"""A timeline's socket."""

from contextlib import suppress
from uuid import UUID

from console.common.sockets import SignedInSocket
from console.conversations.feeds import Feed, Viewer
from taskbay.accounts.models import User
from taskbay.db import threads
from taskbay.tasks.models import Conversation, Task


class TimelineSocket(SignedInSocket):
    """The browser sends the version that it shows, and gets what has changed from then on.

    After a space it may add the position back to which it has loaded.
    """

    _conversation_id: UUID | None = None
    _joined: tuple[Feed, Viewer] | None = None

    async def admits(self, user: User) -> bool:
        route = self.scope["url_route"]["kwargs"]
        self._task_id = route.get("task_id")
        self._conversation_id = await threads.viewers.run(_conversation_id, user, **route)
        return self._conversation_id is not None

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        with suppress(ValueError):
            version, _, oldest = (text_data or "")[:40].partition(" ")
            viewer = Viewer(self.ticket, int(version[:18]), self.send, self.dismiss)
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
