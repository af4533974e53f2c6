from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q

from console.states import Look
from taskbay.approvals.models import Approval, Risk, Status
from taskbay.tasks.models import Conversation, Task

STATUSES: dict[str, Look] = {
    Status.PENDING: Look("Pending", "clock", "warning"),
    Status.APPROVED: Look("Approved", "circle-check", "success"),
    Status.REJECTED: Look("Rejected", "circle-x", "danger"),
    Status.EXPIRED: Look("Expired", "timer-off", "neutral"),
    Status.SUPERSEDED: Look("Superseded", "circle-slash", "neutral"),
}

RISKS: dict[str, Look] = {
    Risk.UNSTATED: Look("Risk not stated", "shield", "neutral"),
    Risk.LOW: Look("Low risk", "shield", "neutral"),
    Risk.MEDIUM: Look("Medium risk", "shield-alert", "warning"),
    Risk.HIGH: Look("High risk", "shield-alert", "danger"),
}


def awaiting_approval(subjects: Iterable[Conversation | Task]) -> set[UUID]:
    """The ids by which `{% state_of %}` tells an approval from any other request for input."""
    ids = [subject.pk for subject in subjects]
    pending = Approval.objects.pending().filter(Q(task__in=ids) | Q(conversation__in=ids))
    return {pk for pair in pending.values_list("task", "conversation") for pk in pair}
