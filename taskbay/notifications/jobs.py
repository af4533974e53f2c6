from celery import shared_task
from django.utils import timezone

from taskbay.accounts import resets
from taskbay.background import sweep_rows
from taskbay.db.due import fallback
from taskbay.notifications import account_mail, delivery, fanout, gathering
from taskbay.notifications.models import Dispatch, Notice
from taskbay.turns import DELIVERIES


@shared_task
def spread(notice_id: int) -> None:
    fanout.spread(notice_id)


@shared_task
def deliver(dispatch_id: int, attempt: int) -> None:
    """Each channel is a destination, and all email is one more."""
    for channel_id in Dispatch.objects.filter(pk=dispatch_id).values_list("channel", flat=True):
        DELIVERIES.run(channel_id, delivery.deliver, dispatch_id, attempt)


@shared_task
def send_resets(typed: str) -> None:
    for user in resets.recipients(typed):
        DELIVERIES.run(None, account_mail.send_reset, user.pk)


def sweep() -> None:
    now = timezone.now()
    notices = Notice.objects.filter(due_at__lte=now)
    dispatches = Dispatch.objects.filter(due_at__lte=now)
    if not notices.values("pk").union(dispatches.values("pk"), all=True).exists():
        return

    def queue_notice(notice: Notice) -> None:
        if notices.filter(pk=notice.pk).update(due_at=fallback()):
            spread.delay(notice.pk)

    def queue_dispatch(dispatch: Dispatch) -> None:
        if dispatches.filter(pk=dispatch.pk).update(due_at=fallback()):
            gathering.sent_with(dispatch).update(due_at=fallback())
            deliver.delay(dispatch.pk, dispatch.attempts)

    sweep_rows(notices, queue_notice, owner="agent")
    # A job for each message, so that a dead server's backlog cannot fill the worker's queue.
    sweep_rows(gathering.one_a_message(dispatches), queue_dispatch, owner="channel")
