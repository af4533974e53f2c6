from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def name_webhook_agents(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("agents", "Agent").objects.filter(card_url="").update(protocol="webhook")


class Migration(migrations.Migration):
    dependencies = [("agents", "0002_oauth_client")]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="protocol",
            field=models.CharField(
                default="a2a", editable=False, help_text="Chooses its connector.", max_length=20
            ),
            preserve_default=False,
        ),
        migrations.RunPython(name_webhook_agents, migrations.RunPython.noop),
    ]
