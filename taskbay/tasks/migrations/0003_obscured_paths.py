from django.db import migrations

import taskbay.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0002_surfaces"),
    ]

    operations = [
        migrations.AddField(
            model_name="surface",
            name="obscured",
            field=taskbay.db.fields.ExactJSONField(
                default=list, help_text="The paths that obscured fields have had."
            ),
        ),
    ]
