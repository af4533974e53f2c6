from celery import shared_task
from django.conf import settings
from django.core.cache import cache
from django.db import DEFAULT_DB_ALIAS, connections

from taskbay.db.sqlite.base import DatabaseWrapper as Sqlite
from taskbay.operations import retention
from taskbay.operations.locks import housekeeping

PRUNE_EVERY_SECONDS = 15 * 60


@shared_task
def prune() -> None:
    with housekeeping(wait=False) as held:
        if held and settings.TASKBAY_RETENTION_DAYS:
            retention.prune(settings.TASKBAY_RETENTION_DAYS)


def sweep() -> None:
    """What is due shows in the rows' own ages, so a round that is lost is made up by the next."""
    if settings.TASKBAY_RETENTION_DAYS and cache.add("pruned", True, PRUNE_EVERY_SECONDS):
        prune.delay()
    if isinstance(database := connections[DEFAULT_DB_ALIAS], Sqlite):
        database.checkpoint()
