from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models.functions import Cast


def name_adk_requests(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Only ADK's requests have tool calls. An action is stored as text, with its kind first."""
    revisions = apps.get_model("approvals", "Revision").objects
    as_text = revisions.alias(text=Cast("action", models.TextField()))
    calls = as_text.filter(text__startswith='{"kind":"confirm_tools"')
    approvals = apps.get_model("approvals", "Approval").objects
    approvals.filter(pk__in=calls.values("approval")).update(format="adk")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="format",
            field=models.CharField(
                default="taskbay",
                help_text="The request format that it was read in.",
                max_length=20,
            ),
        ),
        migrations.RunPython(name_adk_requests, migrations.RunPython.noop),
    ]
