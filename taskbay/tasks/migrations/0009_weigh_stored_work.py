"""Weighs the entries that are stored, and charges each agent for what it has sent."""

from collections.abc import Iterator
from typing import Any

from django.db import migrations
from django.db.models import F, Sum
from django.db.models.functions import Coalesce, Least

from taskbay.db.budgets import bytes_in, total_of
from taskbay.protocol.parts import Part, from_stored, join_text, to_stored
from taskbay.tasks.excerpts import LIGHT, PART_WEIGHT, excerpt_of, weigh

BLOCK = 16 * 1024
HEAVIEST_SURFACE = 2 * 1024 * 1024


def weigh_entries(apps: Any, _: object) -> None:
    entries, chunks, surfaces = (
        apps.get_model("tasks", name).objects for name in ("Entry", "Chunk", "Surface")
    )
    appended = total_of(chunks, "entry", bytes_in("parts"))
    entries.exclude(kind="surface").update(weight=PART_WEIGHT + bytes_in("parts") + appended)
    drawn = total_of(surfaces, "entry", bytes_in("state"))
    entries.filter(kind="surface").update(weight=Least(drawn, HEAVIEST_SURFACE))

    def start_of(pk: int) -> Iterator[Part]:
        yield from map(from_stored, entries.values_list("parts", flat=True).get(pk=pk))
        read = 0
        for chunk in list(chunks.filter(entry=pk).order_by("version", "id").values_list("pk")):
            stored = chunks.values_list("parts", flat=True).get(pk=chunk[0])
            yield from (parts := list(map(from_stored, stored)))
            if (read := read + weigh(parts) - PART_WEIGHT) > LIGHT:
                return

    heavy = entries.filter(weight__gt=LIGHT).exclude(kind="surface")
    for pk in list(heavy.values_list("pk", flat=True)):
        excerpt = [to_stored(part) for part in excerpt_of(join_text(start_of(pk)))]
        entries.filter(pk=pk).update(excerpt=excerpt)


def charge_agents(apps: Any, _: object) -> None:
    tasks, conversations, events, quotas = (
        apps.get_model("tasks", name).objects for name in ("Task", "Conversation", "Event", "Quota")
    )
    size = 200 + Coalesce("blob__size", bytes_in("body"))
    sent = events.exclude(source="taskbay")
    tasks.update(received_bytes=total_of(sent, "task", size), heard_at=F("updated_at"))
    conversations.update(received_bytes=total_of(sent.filter(task=None), "conversation", size))
    used: dict[object, int] = {}
    for holders in tasks, conversations:
        blocks = Sum((F("received_bytes") + BLOCK - 1) / BLOCK)
        for agent, count in holders.order_by().values_list("agent").annotate(blocks=blocks):
            used[agent] = used.get(agent, 0) + int(count) * BLOCK
    for agent, charged in used.items():
        # An agent that has already sent much is left as much room again.
        quota = quotas.get_or_create(agent_id=agent)[0]
        quota.used_bytes, quota.storage_mb = charged, max(quota.storage_mb, charged >> 19)
        quota.save()


class Migration(migrations.Migration):
    dependencies = [("tasks", "0008_weights_and_quotas")]

    operations = [
        migrations.RunPython(weigh_entries, migrations.RunPython.noop),
        migrations.RunPython(charge_agents, migrations.RunPython.noop),
    ]
