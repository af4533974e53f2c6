"""Jobs are rows first. The broker only hurries them, and the sweep finds any that it lost."""

from datetime import datetime, timedelta

from celery import current_app
from django.db import transaction
from django.utils import timezone

_PATIENCE = timedelta(seconds=30)


def fallback() -> datetime:
    """When the sweep takes over from a job that is enqueued now."""
    return timezone.now() + _PATIENCE


def hurry(job: str, *arguments: int) -> None:
    def publish() -> None:
        current_app.send_task(f"taskbay.notifications.jobs.{job}", arguments, retry=False)

    transaction.on_commit(publish, robust=True)
