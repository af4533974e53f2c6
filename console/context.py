"""What the frame around every page needs."""

from dataclasses import dataclass

from django.http import HttpRequest

from console import inbox
from taskbay.accounts.models import User


@dataclass(frozen=True, slots=True)
class Section:
    """An item of the navigation: its own route, then the others that belong under it."""

    label: str
    icon: str
    routes: tuple[str, ...]

    @property
    def route(self) -> str:
        return self.routes[0]


SECTIONS = (
    Section("Inbox", "inbox", ("inbox", "search")),
    Section(
        "Conversations", "messages-square", ("conversations", "conversation", "new_conversation")
    ),
    Section("Tasks", "list-checks", ("tasks", "task")),
    Section(
        "Agents",
        "bot",
        (
            "agents",
            "agent",
            "connect_agent",
            "register_agent",
            "agent_access",
            "agent_settings",
            "rotate_agent_token",
        ),
    ),
)


def frame(request: HttpRequest) -> dict[str, object]:
    return {
        "route": request.resolver_match and request.resolver_match.url_name,
        "sections": SECTIONS,
        # Templates call this, so a fragment that shows no count costs no query.
        "inbox_count": lambda: inbox.count(request.user) if isinstance(request.user, User) else 0,
    }
