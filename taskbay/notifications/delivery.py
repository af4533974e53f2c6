"""Sends a dispatch, and leaves it due again in case that fails or the worker dies."""

import logging
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from taskbay.errors import Invalid
from taskbay.notifications import audience, channels, headlines, services
from taskbay.notifications.models import Dispatch, Notice
from taskbay.turns import release_connection

logger = logging.getLogger(__name__)

# The wait after each attempt but the last.
RETRIES = [timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 60, 240)]


def deliver(dispatch_id: int, attempt: int) -> None:
    """Make that attempt, unless another job already has."""
    row = Dispatch.objects.filter(pk=dispatch_id)
    due_at = timezone.now() + RETRIES[attempt] if attempt < len(RETRIES) else None
    unclaimed = row.filter(attempts=attempt, due_at__isnull=False)
    dispatch = unclaimed.select_related("notice", "channel", "user").first()
    if not (dispatch and unclaimed.update(attempts=attempt + 1, due_at=due_at)):
        return
    if not _is_wanted(dispatch):
        row.update(due_at=None)
    elif _send(dispatch):
        row.update(due_at=None, sent_at=timezone.now())
    elif not due_at:
        logger.warning("Gave up on notification %s after %s attempts.", dispatch_id, attempt + 1)


def _is_wanted(dispatch: Dispatch) -> bool:
    """A person may have lost access since it was queued, and so may a team's channel."""
    if not dispatch.user and dispatch.notice.conversation.private:
        return False
    if dispatch.user and not Notice.objects.readable_by(dispatch.user).contains(dispatch.notice):
        return False
    return audience.is_current(dispatch.notice)


def _send(dispatch: Dispatch) -> bool:
    title, path = headlines.outside_headline(dispatch.notice), dispatch.notice.get_absolute_url()
    release_connection()
    if dispatch.channel:
        return channels.send_to(dispatch.channel, title, path)
    if not (dispatch.user and dispatch.user.email):
        return False
    try:
        mail = services.read_url(settings.TASKBAY_MAIL_URL, to=dispatch.user.email)
        mail.send(title, settings.TASKBAY_PUBLIC_URL + path)
    except (Invalid, services.Undelivered) as error:
        logger.warning("An email was not sent through TASKBAY_MAIL_URL: %s", error)
        return False
    return True
