"""What the relay and the registry need of a way to reach an agent."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from taskbay.protocol.cards import Card
from taskbay.protocol.events import Message, Received
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.transport import Credentials

Events: TypeAlias = AsyncGenerator[Received, None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """An agent, as its admin set it up. No call may go to another origin."""

    card: Card
    origin: str
    credentials: Credentials
    timeout: float
    dialect: str = ""  # The one to prefer, if the card offers several.


@dataclass(frozen=True, slots=True)
class Push:
    url: str
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Outgoing:
    message: Message
    output_modes: tuple[str, ...]
    metadata: JsonObject = field(default_factory=dict)
    push: Push | None = None
    history: tuple[Message, ...] = ()  # Only for a connector that `needs_history`.


class Connector(Protocol):
    """Each call yields the events of its answer, each with the text that it was read from.

    An event whose original is not A2A has no `dialect`.

    Nothing leaves before the first event is asked for. A failure is an `AgentError`, whose kind
    says whether the request may have arrived.
    """

    def __init__(self, target: Target) -> None: ...

    @staticmethod
    async def find_card(
        url: str, credentials: Credentials, *, at_origin: bool
    ) -> tuple[str, JsonObject]:
        """The agent at or under a URL, as a card and that card's own URL. It starts no work."""

    @property
    def can_poll(self) -> bool:
        """Whether `get` works. If not, a task fails when its answer's stream is lost."""

    @property
    def can_subscribe(self) -> bool:
        """Whether `subscribe` works. If not, a running task is polled."""

    @property
    def needs_history(self) -> bool:
        """Whether the agent keeps nothing, so that each message must bring the earlier ones."""

    def send(self, outgoing: Outgoing, *, stream: bool) -> Events:
        """With `stream`, the answer may go on until its task pauses or ends."""

    def get(self, task_id: str) -> Events:
        """A snapshot of the task."""

    def subscribe(self, task_id: str) -> Events:
        """A snapshot, and then events for as long as they are known to continue it exactly."""

    def cancel(self, task_id: str) -> Events: ...
