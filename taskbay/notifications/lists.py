"""A person's notifications, and what each is about."""

from collections.abc import Sequence
from uuid import UUID

from taskbay.accounts.models import User
from taskbay.notifications.models import Notice, Notification, NotificationQuerySet, Topic
from taskbay.tasks.models import Conversation

_SHOWN = ("agent", "conversation", "task", "approval", "assignee")


def listed_for(user: User) -> NotificationQuerySet:
    return (
        Notification.objects.readable_by(user)
        .select_related(*(f"notice__{name}" for name in _SHOWN))
        .defer("notice__agent__card_json", "notice__task__memory", "notice__approval__summary")
    )


def titles_of(user: User, notifications: Sequence[Notification]) -> dict[UUID, str]:
    """The title of each one's approval, task or conversation, if the person may read that."""
    # An owner hears of an admin's opening even after losing the grant to read the conversation.
    notices = (each.notice for each in notifications)
    opened = {each.conversation_id for each in notices if each.topic == Topic.OPENING}
    readable = Conversation.objects.readable_by(user).filter(pk__in=opened) if opened else []
    lost = opened - {conversation.pk for conversation in readable}
    return {each.pk: _title(each.notice, lost) for each in notifications}


def _title(notice: Notice, lost: set[UUID]) -> str:
    # A conversation's title may come from the work of another skill.
    is_covered = notice.conversation.skill_id == notice.skill_id
    around = notice.conversation if is_covered and notice.conversation_id not in lost else ""
    return str(notice.approval or notice.task or around)
