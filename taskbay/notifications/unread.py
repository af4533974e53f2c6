from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.statements import counter
from taskbay.inbox.items import wake
from taskbay.notifications.models import Notification, NotificationQuerySet


@counter
def count(user: User) -> NotificationQuerySet:
    return Notification.objects.readable_by(user).unread()


def mark_read(notifications: NotificationQuerySet) -> None:
    if notifications.unread().update(read_at=timezone.now()):
        wake()
