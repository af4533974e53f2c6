"""What the relay and the registry need of a way to reach an agent."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, TypeAlias

from taskbay.protocol.cards import Card
from taskbay.protocol.dialects import FileEncoding
from taskbay.protocol.events import Message, Received
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.transport import Credentials, Refused

Events: TypeAlias = AsyncGenerator[Received, None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """An agent, as its admin set it up. No call may go to another origin."""

    card: Card
    url: str = ""  # Where its card was found, as it is at `origin`.
    origin: str
    credentials: Credentials
    timeout: float
    dialect: str = ""  # The one to prefer, if the card offers several.
    file_encoding: FileEncoding = FileEncoding.TWICE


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
    question: str = ""  # The id of the agent's message that it answers.
    # For a connector that `needs_history`: the conversation's transcripts, by task id and in order.
    history: dict[str, JsonObject] = field(default_factory=dict)


class NoSuchServer(Refused):
    """Nothing at a URL speaks a connector's protocol, so another may be tried."""


class SeveralAgents(Refused):
    """A server has several agents. `choices` has their labels, by what `find_card` takes."""

    def __init__(self, message: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.choices = choices


class Connector(Protocol):
    """Each call yields the events of its answer, each with the text that it was read from.

    An event whose original is not A2A has no `dialect`.

    Nothing leaves before the first event is asked for. A failure is an `AgentError`, whose kind
    says whether the request may have arrived.
    """

    label: ClassVar[str]
    # Whether `find_card` can tell its protocol from any other.
    can_detect: ClassVar[bool]
    # Whether a conversation can take a message while one of its tasks is unfinished.
    can_overlap: ClassVar[bool]

    def __init__(self, target: Target) -> None: ...

    @staticmethod
    async def find_card(
        url: str, credentials: Credentials, *, at_origin: bool, choice: str = ""
    ) -> tuple[str, JsonObject]:
        """The agent at or under a URL, as a card and that card's own URL. It starts no work.

        `choice` names one of a server's several agents.
        """

    @property
    def can_poll(self) -> bool:
        """Whether `get` works. If not, a task fails when its answer's stream is lost."""

    @property
    def can_subscribe(self) -> bool:
        """Whether `subscribe` works. If not, a running task is polled."""

    @property
    def can_list(self) -> bool:
        """Whether `list_waiting` works."""

    @property
    def needs_history(self) -> bool:
        """Whether the agent keeps nothing, so that we keep a transcript of each task for it."""

    async def extended_card(self) -> JsonObject:
        """What the agent tells only those with credentials, if its card `offers_extended`."""

    def send(self, outgoing: Outgoing, *, stream: bool) -> Events:
        """With `stream`, the answer may go on until its task pauses or ends."""

    def get(self, task_id: str) -> Events:
        """A snapshot of the task."""

    def subscribe(self, task_id: str) -> Events:
        """A running task's events, while they are known to leave out and repeat nothing."""

    def list_waiting(self) -> Events:
        """A snapshot of each task that waits on a person, whoever began it. It may lack content."""

    def cancel(self, task_id: str) -> Events: ...
