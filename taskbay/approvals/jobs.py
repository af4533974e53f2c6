from django.utils import timezone

from taskbay.approvals.decisions import expire
from taskbay.approvals.models import Approval
from taskbay.background import sweep_rows


def sweep() -> None:
    due = Approval.objects.pending().filter(expires_at__lte=timezone.now())
    sweep_rows(due.order_by("expires_at"), expire)
