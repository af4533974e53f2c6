from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_single_sign_on")]

    operations = [
        migrations.CreateModel(
            name="FormKey",
            fields=[("digest", models.CharField(max_length=64, primary_key=True, serialize=False))],
        ),
    ]
