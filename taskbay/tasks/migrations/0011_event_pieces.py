import django.db.models.deletion
from django.db import migrations, models

import taskbay.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("artifacts", "0002_deposit"),
        ("tasks", "0010_conversation_redrawn"),
    ]

    operations = [
        migrations.AddField(
            model_name="event",
            name="filled_size",
            field=models.PositiveBigIntegerField(
                help_text="The bytes of the original, if it is kept with gaps for its files.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="event",
            name="pieces",
            field=taskbay.db.fields.ExactJSONField(
                help_text="For a large snapshot, where in its task's bodies its text is.", null=True
            ),
        ),
        migrations.AddField(
            model_name="event",
            name="size",
            field=models.PositiveBigIntegerField(help_text="The bytes of that text.", null=True),
        ),
        migrations.AlterField(
            model_name="event",
            name="blob",
            field=models.ForeignKey(
                help_text="From earlier releases: an original with files, which `body` names by URL.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="artifacts.blob",
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="body",
            field=models.TextField(help_text="The original, or with `pieces` what is new in it."),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("size__isnull", False)),
                fields=["task", "number"],
                name="events_in_pieces",
            ),
        ),
    ]
