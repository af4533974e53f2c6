"""What the frame around every page needs."""

import functools
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from console.common.guards import page_of
from taskbay.accounts.models import User
from taskbay.inbox import queries
from taskbay.notifications import unread
from taskbay.slack.models import Installation


@dataclass(frozen=True, slots=True)
class Section:
    """An item of the navigation: its own route, then the others that belong under it."""

    label: str
    icon: str
    key: str
    routes: tuple[str, ...]
    for_admins: bool = False
    # A phone's bar has no room for it, so there it is in the person's menu.
    minor: bool = False

    @property
    def route(self) -> str:
        return self.routes[0]


SECTIONS = (
    Section("Inbox", "inbox", "i", ("inbox", "search", "review_selection", "decide_selection")),
    Section("Notifications", "bell", "n", ("notifications",)),
    Section(
        "Conversations",
        "messages-square",
        "c",
        ("conversations", "conversation", "conversation_files", "new_conversation", "sharing"),
    ),
    Section("Tasks", "list-checks", "t", ("tasks", "task")),
    Section(
        "Agents",
        "bot",
        "a",
        (
            "agents",
            "agent",
            "connect_agent",
            "register_agent",
            "agent_access",
            "agent_channels",
            "agent_settings",
            "agent_slack",
            "agent_trust",
            "new_outgoing_webhook",
            "outgoing_webhook",
            "replace_outgoing_secret",
            "rotate_agent_token",
        ),
    ),
    Section("Insights", "chart-column", "s", ("insights",), minor=True),
    Section(
        "People",
        "users",
        "p",
        (
            "people",
            "person",
            "person_reset_link",
            "invitations",
            "renew_invitation",
            "teams",
            "team",
        ),
        for_admins=True,
        minor=True,
    ),
    Section("Audit", "scroll-text", "u", ("audit", "open_private"), for_admins=True, minor=True),
    Section("Help", "circle-question-mark", "h", ("help", "help_page"), minor=True),
)


def frame(request: HttpRequest) -> dict[str, object]:
    return {
        "route": request.resolver_match and request.resolver_match.url_name,
        "sections": SECTIONS,
        "draft_owner": functools.partial(_draft_owner, request),
        "form_page": functools.partial(page_of, request),
        "form_key": uuid.uuid4,
        # Templates call these, so a fragment that shows no count costs no query.
        "has_slack": Installation.objects.exists,
        "inbox_count": _lazily(queries.count, request),
        "unread_count": _lazily(unread.count, request),
    }


def _draft_owner(request: HttpRequest) -> str:
    """Whose drafts the page may read. Another installation at this address has the same ids."""
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return ""
    return salted_hmac("console.drafts", str(user.pk), algorithm="sha256").hexdigest()[:16]


def _lazily(count: Callable[[User], int], request: HttpRequest) -> Callable[[], int]:
    @functools.cache
    def counted() -> int:
        user = getattr(request, "user", None)
        return count(user) if isinstance(user, User) else 0

    return counted
