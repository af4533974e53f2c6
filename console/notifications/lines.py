"""A person's notifications, as their page lists them."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from console.common.pagination import Page, page_of
from taskbay.accounts.models import User
from taskbay.notifications import headlines
from taskbay.notifications.models import Notification, Topic
from taskbay.tasks.models import Conversation

_SHOWN = ("agent", "conversation", "task", "approval", "assignee")
_ICONS: dict[str, str] = {
    Topic.QUESTION: "message-circle-question-mark",
    Topic.APPROVAL: "shield-check",
    Topic.EXPIRY: "clock",
    Topic.ASSIGNMENT: "user-plus",
    Topic.COVER: "users",
    Topic.OVERDUE: "alarm-clock",
    Topic.ESCALATION: "chevrons-up",
    Topic.MENTION: "at-sign",
    Topic.SHARE: "lock",
    Topic.OPENING: "shield-alert",
    Topic.FAILURE: "circle-x",
    Topic.UNANSWERABLE: "triangle-alert",
}


@dataclass(frozen=True, slots=True)
class Line:
    id: UUID
    icon: str
    headline: str
    about: str
    at: datetime
    is_unread: bool


def listing(user: User, after: str = "") -> Page[Line]:
    related = (f"notice__{name}" for name in _SHOWN)
    notifications = (
        Notification.objects.readable_by(user)
        .select_related(*related)
        .defer("notice__agent__card_json", "notice__task__memory", "notice__approval__summary")
    )
    page = page_of(notifications, "created_at", after)
    # An owner hears of an admin's opening even after losing the grant to read the conversation.
    notices = (each.notice for each in page.items)
    opened = {each.conversation_id for each in notices if each.topic == Topic.OPENING}
    readable = Conversation.objects.readable_by(user).filter(pk__in=opened) if opened else []
    lost = opened - {conversation.pk for conversation in readable}
    return Page([_line(notification, lost) for notification in page.items], page.next)


def _line(notification: Notification, lost: set[UUID]) -> Line:
    notice = notification.notice
    # A conversation's title may come from the work of another skill.
    is_covered = notice.conversation.skill_id == notice.skill_id
    around = notice.conversation if is_covered and notice.conversation_id not in lost else ""
    return Line(
        notification.pk,
        _ICONS[notice.topic],
        headlines.headline(notice, notification.user_id),
        str(notice.approval or notice.task or around),
        notification.created_at,
        not notification.read_at,
    )
