from celery import shared_task
from django.core.cache import cache
from django.utils import timezone

from taskbay.background import sweep_rows
from taskbay.inbox import absences, assignments, deadlines, escalations
from taskbay.inbox.models import Absence, Deadline

CHECK_EVERY_SECONDS = 60


@shared_task
def free_stranded() -> None:
    assignments.free_stranded()
    assignments.review_cover()
    deadlines.forget_finished()


def sweep() -> None:
    now = timezone.now()
    sweep_rows(escalations.due(), escalations.escalate, owner="agent")
    sweep_rows(Deadline.objects.filter(announced=False, due_at__lte=now), deadlines.announce)
    ended = Absence.objects.filter(until__lte=now)
    if any_ended := ended.exists():
        sweep_rows(ended, absences.end)
    # Access changes in too many ways to follow each, so holders are checked again regularly.
    if any_ended or cache.add("holders-checked", True, CHECK_EVERY_SECONDS):
        free_stranded.delay()
