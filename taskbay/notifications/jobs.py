from celery import shared_task
from django.utils import timezone

from taskbay.notifications import delivery, queueing, spreading
from taskbay.notifications.models import Dispatch, Notice

_SWEEP_SIZE = 100


@shared_task
def spread(notice_id: int) -> None:
    spreading.spread(notice_id)


@shared_task
def deliver(dispatch_id: int, attempt: int) -> None:
    delivery.deliver(dispatch_id, attempt)


def sweep() -> None:
    now = timezone.now()
    notices = Notice.objects.filter(due_at__lte=now)
    dispatches = Dispatch.objects.filter(due_at__lte=now)
    if not notices.values("pk").union(dispatches.values("pk"), all=True).exists():
        return
    for pk in list(notices.values_list("pk", flat=True)[:_SWEEP_SIZE]):
        if notices.filter(pk=pk).update(due_at=queueing.fallback()):
            spread.delay(pk)
    for pk, attempts in list(dispatches.values_list("pk", "attempts")[:_SWEEP_SIZE]):
        if dispatches.filter(pk=pk).update(due_at=queueing.fallback()):
            deliver.delay(pk, attempts)
