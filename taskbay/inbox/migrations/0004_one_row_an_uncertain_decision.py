from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Exists, OuterRef


def drop_the_questions_row(apps: Apps, schema_editor: object) -> None:
    """An uncertain decision was listed beside its own request, which nobody could answer."""
    items = apps.get_model("inbox", "Item").objects
    in_doubt = apps.get_model("approvals", "Approval").objects.filter(
        task=OuterRef("task"),
        question=OuterRef("task__question"),
        holds=True,
        command__status="uncertain",
        command__in=items.values("command"),
    )
    items.filter(Exists(in_doubt)).delete()


class Migration(migrations.Migration):
    dependencies = [("inbox", "0003_cover"), ("approvals", "0004_restored_from")]

    operations = [migrations.RunPython(drop_the_questions_row, migrations.RunPython.noop)]
