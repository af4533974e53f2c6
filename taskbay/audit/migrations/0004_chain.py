"""The hash chain, as append-only as the records. A job links the records that exist."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_REFUSAL = "'The audit log is append-only.'"
_SQLITE_EVENTS = {
    "update": "UPDATE ON audit_link",
    "delete": "DELETE ON audit_link",
    "replace": "INSERT ON audit_link WHEN EXISTS"
    " (SELECT 1 FROM audit_link WHERE position = new.position OR record_id = new.record_id)",
}

CREATE = {
    "sqlite": [
        f"CREATE TRIGGER link_no_{name} BEFORE {event} BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        for name, event in _SQLITE_EVENTS.items()
    ],
    "postgresql": [
        "CREATE TRIGGER link_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_link"
        " FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()",
    ],
}
REMOVE = {
    "sqlite": [f"DROP TRIGGER link_no_{name}" for name in _SQLITE_EVENTS],
    "postgresql": ["DROP TRIGGER link_append_only ON audit_link"],
}


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement)


def remove(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in REMOVE[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("audit", "0003_private_conversations")]

    operations = [
        migrations.CreateModel(
            name="Link",
            fields=[
                ("position", models.BigIntegerField(primary_key=True, serialize=False)),
                ("record_id", models.BigIntegerField(unique=True)),
                ("digest", models.CharField(max_length=64)),
            ],
        ),
        migrations.RunPython(create, remove),
    ]
