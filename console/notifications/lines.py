"""A person's notifications, as their page lists them."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from console.common.pagination import Page, page_of
from taskbay.accounts.models import User
from taskbay.notifications import headlines
from taskbay.notifications.lists import listed_for, titles_of
from taskbay.notifications.models import Notification, Topic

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
    page = page_of(listed_for(user), "created_at", after)
    titles = titles_of(user, page.items)
    return Page([_line(each, titles[each.pk]) for each in page.items], page.next)


def _line(notification: Notification, about: str) -> Line:
    notice = notification.notice
    return Line(
        notification.pk,
        _ICONS[notice.topic],
        headlines.headline(notice, notification.user_id),
        about,
        notification.created_at,
        not notification.read_at,
    )
