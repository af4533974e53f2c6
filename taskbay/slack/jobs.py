from celery import shared_task
from django.core.cache import cache
from django.db.models import Exists
from django.utils import timezone

from taskbay.slack import sender
from taskbay.slack.models import Installation, Message
from taskbay.turns import DELIVERIES

# While no worker runs, the sweep adds a job only this often.
_QUEUED, _QUEUED_SECONDS = "slack:queued", 30


@shared_task
def send() -> None:
    cache.delete(_QUEUED)
    DELIVERIES.run("slack", sender.send_due)


def sweep() -> None:
    ready = Installation.objects.filter(Exists(Message.objects.due()), free_at__lte=timezone.now())
    if ready.exists() and cache.add(_QUEUED, True, _QUEUED_SECONDS):
        send.delay()
