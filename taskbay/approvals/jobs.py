from django.utils import timezone

from taskbay.approvals.decisions import expire
from taskbay.approvals.models import Approval

ROUND = 100


def sweep() -> None:
    due = Approval.objects.pending().filter(expires_at__lte=timezone.now())
    for approval in due.order_by("expires_at")[:ROUND]:
        expire(approval)
