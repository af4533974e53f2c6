"""Prometheus metrics. They are read from the shared stores when asked for, so every web process
gives the figures of the whole installation, and ingestion does no counting."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from django.db import connection
from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import RedisError

from artifacts.models import Blob
from taskbay.operations import streams
from taskbay.tasks.models import Action, Command, Delivery, Event, Task
from taskbay.tasks.models.commands import UNDELIVERED

# The ledger's sequence, unlike a count of its rows, is quick to read and survives retention.
_LAST_ID = {
    "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = %s",
    "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))",
}


def exposition() -> bytes:
    return generate_latest(_Installation())


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        for subject in _ingestion, _commands, _streams, _blobs:
            yield from subject()


def _ingestion() -> Iterator[Metric]:
    with connection.cursor() as cursor:
        cursor.execute(_LAST_ID[connection.vendor], [Event._meta.db_table])
        (total,) = cursor.fetchone() or (0,)
    yield CounterMetricFamily("taskbay_events_ingested", "Events stored from agents.", total or 0)
    latest = Event.objects.order_by("-pk").values_list("received_at", flat=True).first()
    yield _age("last_event", "Since the latest event came.", latest)


def _commands() -> Iterator[Metric]:
    waiting = Command.objects.unsettled()
    for_relay = waiting.filter(cursor=None).aggregate(count=Count("pk"), since=Min("created_at"))
    queues = {"relay": for_relay["count"], "mailbox": waiting.exclude(cursor=None).count()}
    yield _gauges("commands_waiting", "Commands not yet delivered.", "queue", queues)
    yield _age("oldest_command", "Of the oldest command that awaits a relay.", for_relay["since"])
    undelivered = Command.objects.filter(status__in=UNDELIVERED, repetition=None)
    undelivered = undelivered.exclude(action=Action.REPORT)
    counts = dict(undelivered.values_list("status").annotate(Count("pk")))
    by_status = {Delivery(status).value: counts.get(status, 0) for status in UNDELIVERED}
    yield _gauges("commands_undelivered", "Commands not sent again since.", "status", by_status)


def _streams() -> Iterator[Metric]:
    now = timezone.now()
    overdue = Task.objects.filter(due_at__lte=now).aggregate(since=Min("due_at"))["since"]
    yield _age("overdue_task", "How long a task has been due without a relay taking it.", overdue)
    counts = {"agent": Task.objects.filter(due_at__gt=now, lease__isnull=False).count()}
    try:
        processes = streams.by_process()
    except RedisError:
        pass  # A figure that is absent misleads less than a zero.
    else:
        total = sum(processes, Counter[str]())
        counts |= {kind: total[kind] for kind in ("websocket", "sse")}
        yield GaugeMetricFamily("taskbay_web_processes", "Live web processes.", len(processes))
    yield _gauges("open_streams", "Streams from agents, and to clients.", "kind", counts)


def _blobs() -> Iterator[Metric]:
    staged = Blob.objects.filter(archive_due_at__isnull=False).aggregate(
        count=Count("pk"), size=Sum("size", default=0), since=Min("created_at")
    )
    yield GaugeMetricFamily("taskbay_staged_blobs", "Files not yet in storage.", staged["count"])
    yield GaugeMetricFamily("taskbay_staged_blob_bytes", "Their size.", staged["size"])
    yield _age("oldest_staged_blob", "Of the oldest of them.", staged["since"])


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(f"taskbay_{name}", meaning, labels=[label])
    for value, count in values.items():
        family.add_metric([value], count)
    return family


def _age(name: str, meaning: str, since: datetime | None) -> Metric:
    seconds = (timezone.now() - since).total_seconds() if since else 0
    return GaugeMetricFamily(f"taskbay_{name}_age_seconds", meaning, seconds)
