from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0003_editable_calls_and_wider_policy"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="restored_from",
            field=models.DateTimeField(
                help_text="The time of a backup in which it was pending, if that was restored.",
                null=True,
            ),
        ),
    ]
