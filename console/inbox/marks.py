"""Facts that change whenever a person's counts, or a list that they watch, may have."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Count, Sum
from django.utils import timezone

from taskbay.approvals.models import Approval, Policy
from taskbay.audit.models import Record
from taskbay.db.reads import snapshot
from taskbay.inbox.models import Assignment, Deadline, Item
from taskbay.notifications.models import Notification
from taskbay.tasks.models import Conversation
from taskbay.web.lookout import Caller, access_marks

# Only recent rows are counted. Each new period also changes every mark, whatever else happened.
PERIOD = timedelta(minutes=10)


@snapshot()
def marks_for(callers: Collection[Caller]) -> dict[Caller, object]:
    now = timezone.now()
    since = now - (now - datetime.min.replace(tzinfo=now.tzinfo)) % PERIOD - PERIOD
    shared, access = _of_everyone(since, now), access_marks(callers)
    own = Notification.objects.filter(user__in={caller.user_id for caller in callers})
    unread, recent = (
        dict(rows.values_list("user").annotate(rows=Count("*")))
        for rows in (own.unread(), own.filter(created_at__gte=since))
    )
    return {
        each: (shared, access[each], unread.get(each.user_id), recent.get(each.user_id))
        for each in callers
    }


def _of_everyone(since: datetime, now: datetime) -> object:
    """Counts and sums, since a latest time or id would miss a change that commits late."""
    return (
        since,
        # Appended text does not raise `redrawn`, so a stream of it changes this only once.
        Conversation.objects.filter(updated_at__gte=since).aggregate(Count("pk"), Sum("redrawn")),
        # Claims, dismissals, and changes to agents and to other people's access.
        Record.objects.filter(at__gte=since).count(),
        Item.objects.count(),
        Deadline.objects.filter(announced=False).count(),
        Assignment.objects.filter(away=True).aggregate(Count("pk"), Sum("stand_in")),
        Approval.objects.pending().filter(expires_at__lte=now).count(),
        set(Policy.objects.values_list()),
    )
