from django.db import migrations

import taskbay.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0005_open_work"),
    ]

    operations = [
        migrations.AddField(
            model_name="event",
            name="translation",
            field=taskbay.db.fields.ExactJSONField(
                help_text="The event as A2A, if `body` is not.", null=True
            ),
        ),
    ]
