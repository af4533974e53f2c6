import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0003_obscured_paths"),
    ]

    operations = [
        migrations.AddField(
            model_name="command",
            name="answers",
            field=models.BooleanField(
                default=False, help_text="It answers the question of `turn`."
            ),
        ),
        migrations.AddField(
            model_name="command",
            name="structured",
            field=models.BooleanField(default=False, help_text="It came from a form or a surface."),
        ),
        migrations.AddField(
            model_name="command",
            name="surface",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="tasks.surface",
            ),
        ),
        migrations.AddField(
            model_name="command",
            name="withdrawn",
            field=models.BooleanField(default=False, help_text="It failed by a person's choice."),
        ),
        migrations.AddField(
            model_name="surface",
            name="asked_in",
            field=models.PositiveIntegerField(
                help_text="The turn of the question that it is part of, if any.", null=True
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="forgotten",
            field=models.BooleanField(
                default=False,
                help_text="Its agent no longer knows it, so nothing can be sent to it.",
            ),
        ),
        migrations.AlterField(
            model_name="command",
            name="turn",
            field=models.PositiveIntegerField(
                default=0, help_text="The turn of its task that it is for."
            ),
        ),
        migrations.AlterField(
            model_name="surface",
            name="answer",
            field=models.ForeignKey(
                help_text="The press that closed it.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="tasks.command",
            ),
        ),
    ]
