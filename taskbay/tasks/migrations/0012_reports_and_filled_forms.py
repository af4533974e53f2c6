"""Taskbay's reports to agents, the labels of a form's values, and what each surface asks for."""

from typing import Any

from django.db import migrations, models
from django.db.models import Exists, OuterRef

import taskbay.db.fields


def describe_surfaces(apps: Any, _: object) -> None:
    surfaces, events = (apps.get_model("tasks", name).objects for name in ("Surface", "Event"))
    states = surfaces.filter(current=True, dialect="surface").values_list("pk", "state")
    for pk in [pk for pk, state in states.iterator(20) if state.get("sends_data")]:
        surfaces.filter(pk=pk).update(sends_data=True)
    marked = events.filter(conversation=OuterRef("conversation"), body__contains="data_part_compat")
    surfaces.filter(Exists(marked), in_list=True).update(wrapped=True)


class Migration(migrations.Migration):
    dependencies = [("tasks", "0011_event_pieces")]

    operations = [
        migrations.AlterField(
            model_name="command",
            name="action",
            field=models.CharField(
                choices=[("send", "Send"), ("cancel", "Cancel"), ("report", "Report")],
                default="send",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="command",
            name="filled_form",
            field=taskbay.db.fields.ExactJSONField(
                help_text="Its values with their form's labels.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.CharField(
                choices=[
                    ("message", "Message"),
                    ("artifact", "Artifact"),
                    ("activity", "A run of steps"),
                    ("surface", "An interface that an agent drew"),
                    ("cancel", "A request to cancel"),
                    ("report", "A report of invalid A2UI messages"),
                    ("outcome", "How a task ended"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="surface",
            name="sends_data",
            field=models.BooleanField(default=False, help_text="Its state has `sendDataModel`."),
        ),
        migrations.AddField(
            model_name="surface",
            name="wrapped",
            field=models.BooleanField(
                default=False,
                help_text="Its agent's SDK puts those lists in an object, for A2A 0.3.",
            ),
        ),
        migrations.RunPython(describe_surfaces, migrations.RunPython.noop),
    ]
