from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.models import OuterRef, Subquery


def name_conversations(apps: Any, _: object) -> None:
    items = apps.get_model("inbox", "Item").objects
    for field in "task", "command":
        subject = apps.get_model("tasks", field).objects.filter(pk=OuterRef(field))
        items.exclude(**{field: None}).update(conversation=Subquery(subject.values("conversation")))


class Migration(migrations.Migration):
    dependencies = [
        ("inbox", "0004_one_row_an_uncertain_decision"),
        ("tasks", "0013_private_conversations"),
    ]
    operations = [
        migrations.AddField(
            model_name="item",
            name="conversation",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tasks.conversation",
            ),
        ),
        migrations.RunPython(name_conversations, migrations.RunPython.noop),
    ]
