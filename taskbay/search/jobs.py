from celery import shared_task
from django.utils import timezone

from artifacts.store import RETRY_AFTER
from taskbay.background import sweep_rows
from taskbay.search import files
from taskbay.search.models import FileHolder
from taskbay.turns import DOCUMENTS

# A backlog, as after an upgrade, is begun this many entries at a time, so that new files pass it.
AT_ONCE = 20
# An entry that has needed more tries than this holds up the backlog no longer.
_EARLY_TRIES = 3
_MOST_DOUBLINGS = 6


@shared_task
def read_files(entry_id: int) -> None:
    DOCUMENTS.run(entry_id, files.read, entry_id)


def sweep() -> None:
    now = timezone.now()
    unread = FileHolder.objects.filter(due_at__isnull=False)
    due = unread.filter(due_at__lte=now)

    def queue(holder: FileHolder) -> None:
        if_lost = now + RETRY_AFTER * 2 ** min(holder.tries, _MOST_DOUBLINGS)
        if due.filter(pk=holder.pk).update(due_at=if_lost, tries=holder.tries + 1):
            read_files.delay(holder.pk)

    sweep_rows(due.filter(tries__gt=0), queue)
    room = AT_ONCE - unread.filter(tries__range=(1, _EARLY_TRIES))[:AT_ONCE].count()
    sweep_rows(due.filter(pk__in=due.filter(tries=0).values("pk")[:room]), queue)
