from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.inbox.items import wake
from taskbay.notifications.models import Notification, NotificationQuerySet

_COUNT_LIMIT = 100


def count(user: User) -> int:
    """Every page shows this, so it stops counting where the badge says "99+"."""
    return Notification.objects.readable_by(user).unread()[:_COUNT_LIMIT].count()


def mark_read(notifications: NotificationQuerySet) -> None:
    if notifications.unread().update(read_at=timezone.now()):
        wake()
