from celery import shared_task
from django.db.models import Exists
from django.utils import timezone

from taskbay.slack import sender
from taskbay.slack.models import Installation, Message
from taskbay.turns import DELIVERIES


@shared_task
def send() -> None:
    DELIVERIES.run("slack", sender.send_due)


def sweep() -> None:
    if Installation.objects.filter(
        Exists(Message.objects.due()), free_at__lte=timezone.now()
    ).exists():
        send.delay()
