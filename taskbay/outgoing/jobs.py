from datetime import timedelta
from uuid import UUID

from celery import shared_task
from django.core.cache import cache
from django.db.models import QuerySet
from django.utils import timezone

from taskbay.background import sweep_rows
from taskbay.db.due import fallback
from taskbay.outgoing import sender
from taskbay.outgoing.models import Delivery
from taskbay.turns import DELIVERIES

LOG_DAYS = 30
_PRUNE_EVERY_SECONDS = 60 * 60
_PAGE = 500


@shared_task
def deliver(delivery_id: str, attempt: int) -> None:
    """Each endpoint is a destination, beside those of notifications."""
    for endpoint_id in Delivery.objects.filter(pk=delivery_id).values_list("endpoint", flat=True):
        DELIVERIES.run(endpoint_id, sender.deliver, UUID(delivery_id), attempt)


@shared_task
def prune() -> None:
    """A page at a time, so that no lock is held for long."""
    while page := list(_old().values_list("pk", flat=True)[:_PAGE]):
        Delivery.objects.filter(pk__in=page).delete()


def sweep() -> None:
    due = Delivery.objects.filter(due_at__lte=timezone.now())

    def queue(delivery: Delivery) -> None:
        if due.filter(pk=delivery.pk).update(due_at=fallback()):
            deliver.delay(str(delivery.pk), delivery.attempts)

    sweep_rows(due.only("attempts").order_by("due_at"), queue, owner="endpoint")
    if cache.add("outgoing:pruned", True, _PRUNE_EVERY_SECONDS) and _old().exists():
        prune.delay()


def _old() -> QuerySet[Delivery]:
    cutoff = timezone.now() - timedelta(days=LOG_DAYS)
    return Delivery.objects.filter(created_at__lt=cutoff, due_at=None)
