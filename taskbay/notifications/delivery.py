"""Sends a message, and leaves it due again in case that fails or the worker dies."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.errors import Invalid
from taskbay.notifications import audience, channels, gathering, headlines, services
from taskbay.notifications.models import Dispatch, Notice
from taskbay.turns import release_connection

logger = logging.getLogger(__name__)

# The wait after each attempt but the last.
RETRIES = [timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 60, 240)]


def deliver(dispatch_id: int, attempt: int) -> None:
    """Make that attempt at the message that the dispatch is part of, unless another job has."""
    unclaimed = Dispatch.objects.filter(pk=dispatch_id, attempts=attempt, due_at__isnull=False)
    if not (first := unclaimed.select_related("channel", "user").first()):
        return
    now = timezone.now()
    due_at = now + RETRIES[attempt] if attempt < len(RETRIES) else None
    # One statement claims them all, and marks them as this message's with its time.
    if not gathering.sent_with(first).update(attempts=attempt + 1, due_at=due_at, leaves_at=now):
        return
    claimed = gathering.bound_like(first).filter(attempts=attempt + 1, leaves_at=now)
    notices = _still_wanted(claimed, first.user)
    if not notices:
        return
    if _send(first, notices):
        with transaction.atomic():
            sent = claimed.filter(notice__in=notices)
            sent.update(due_at=None, sent_at=timezone.now())
            if first.in_digest:
                gathering.carry_over(sent, first.user)
    elif not due_at:
        logger.warning("Gave up on notification %s after %s attempts.", dispatch_id, attempt + 1)


def _still_wanted(claimed: QuerySet[Dispatch], user: User | None) -> list[Notice]:
    """The others are dropped. A person may have lost access meanwhile, and so may a team."""
    for_teams = Notice.objects.filter(conversation__private=False)
    queued = Notice.objects.readable_by(user) if user else for_teams
    queued = queued.filter(pk__in=claimed.values("notice")).order_by("pk")
    related = queued.select_related("agent", "task", "approval", "assignee", "team")
    light = related.defer(
        "agent__card_json", "task__memory", "approval__summary", "approval__asked"
    )
    wanted = [notice for notice in light if audience.is_current(notice)]
    claimed.exclude(notice__in=wanted).update(due_at=None)
    return wanted


def _send(dispatch: Dispatch, notices: list[Notice]) -> bool:
    title, path, lines = _wording(dispatch, notices)
    release_connection()
    if dispatch.channel:
        return channels.send_to(dispatch.channel, title, path, lines)
    if not (dispatch.user and dispatch.user.email):
        return False
    try:
        mail = services.read_url(settings.TASKBAY_MAIL_URL, to=dispatch.user.email)
        mail.send(title, settings.TASKBAY_PUBLIC_URL + path, lines)
    except (Invalid, services.Undelivered) as error:
        logger.warning("An email was not sent through TASKBAY_MAIL_URL: %s", error)
        return False
    return True


def _wording(dispatch: Dispatch, notices: list[Notice]) -> tuple[str, str, list[str]]:
    """A title, the path of a link, and the lines above that link."""
    if dispatch.in_digest:
        title = "Your daily digest from Taskbay"
    elif len(notices) > 1:
        title = f"{len(notices):,} notifications from Taskbay"
    else:
        return headlines.outside_headline(notices[0]), notices[0].get_absolute_url(), []
    return title, "/notifications" if dispatch.user else "/inbox", headlines.summary(notices)
