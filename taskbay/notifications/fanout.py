"""Turns a notice into a notification for each person, and a dispatch for each destination."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import Role, User
from taskbay.inbox.items import wake
from taskbay.notifications import audience, gathering
from taskbay.notifications.models import (
    Channel,
    Dispatch,
    Notice,
    Notification,
    Preference,
    Topic,
)
from taskbay.notifications.receivers import notice_about
from taskbay.tasks.changes import changing, lock_agent

_BETWEEN_WARNINGS = timedelta(days=7)
_PERSONAL = (Topic.UNANSWERABLE, Topic.COVER, Topic.MENTION, Topic.SHARE, Topic.OPENING)


@transaction.atomic
def spread(notice_id: int) -> None:
    """Once, however often it is called. The lock keeps an answer from overtaking its question."""
    due = Notice.objects.filter(pk=notice_id, due_at__isnull=False)
    if not (notice := due.first()):
        return
    lock_agent(notice.agent_id)
    with changing(notice.conversation_id):
        if due.update(due_at=None) and audience.is_current(notice):
            _tell(notice)
            if notice.task and _calls_for_warning(notice):
                warning = notice_about(notice.task, Topic.UNANSWERABLE, due_at=None)
                warning.save()
                _tell(warning)


def _tell(notice: Notice) -> None:
    people = [each for each in audience.people_for(notice) if each.pk != notice.actor_id]
    chosen = Preference.objects.in_bulk([person.pk for person in people])
    wishes = {person: chosen.get(person.pk) or Preference() for person in people}
    Notification.objects.bulk_create(
        Notification(notice=notice, user=person)
        for person in people
        if notice.topic not in wishes[person].unlisted
    )
    reachable = [person for person in people if notice.topic not in wishes[person].unsent]
    gathering.queue(list(_dispatches(notice, reachable)), chosen)
    wake()


def _dispatches(notice: Notice, people: list[User]) -> Iterator[Dispatch]:
    channels = Channel.objects.filter(user__in=people)
    if notice.topic not in _PERSONAL and not notice.conversation.private:
        channels |= Channel.objects.filter(agent=notice.agent_id)
    for channel in channels:
        yield Dispatch(notice=notice, channel=channel, user_id=channel.user_id)
    for person in people:
        if person.email and settings.TASKBAY_MAIL_URL:
            yield Dispatch(notice=notice, user=person)


def _calls_for_warning(notice: Notice) -> bool:
    if notice.topic not in (Topic.QUESTION, Topic.APPROVAL) or notice.conversation.private:
        return False
    lately = Notice.objects.filter(
        agent=notice.agent_id,
        topic=Topic.UNANSWERABLE,
        created_at__gt=timezone.now() - _BETWEEN_WARNINGS,
    )
    return not (audience.able_to_act(notice).exclude(role=Role.ADMIN).exists() or lately.exists())
