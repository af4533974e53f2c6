from celery import shared_task
from django.core.cache import cache

from taskbay.inbox import assignments

CHECK_EVERY_SECONDS = 60


@shared_task
def free_stranded() -> None:
    assignments.free_stranded()


def sweep() -> None:
    """Access changes in too many ways to follow each, so holders are checked again regularly."""
    if cache.add("holders-checked", True, CHECK_EVERY_SECONDS):
        free_stranded.delay()
