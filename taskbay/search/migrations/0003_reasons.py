"""Index the reasons that people gave for earlier decisions."""

from itertools import islice
from typing import Any

from django.db import migrations

from taskbay.protocol.text import printable
from taskbay.search.terms import terms_of

BATCH = 500


def index_reasons(apps: Any, _: object) -> None:
    document = apps.get_model("inbox", "Document")
    decisions = apps.get_model("approvals", "Decision").objects.exclude(rationale="")
    columns = "approval__task", "approval__agent", "approval__task__title", "rationale"
    rows = decisions.values_list(*columns).iterator(BATCH)
    while batch := list(islice(rows, BATCH)):
        document.objects.bulk_create(
            document(
                task_id=task,
                agent_id=agent,
                text=printable(reason),
                terms=" ".join(terms_of(f"{title} {printable(reason)}")),
            )
            for task, agent, title, reason in batch
        )


def drop_reasons(apps: Any, _: object) -> None:
    apps.get_model("inbox", "Document").objects.exclude(task=None).exclude(text="").delete()


class Migration(migrations.Migration):
    dependencies = [("search", "0002_stored_work"), ("approvals", "0004_restored_from")]
    operations = [migrations.RunPython(index_reasons, drop_reasons)]
