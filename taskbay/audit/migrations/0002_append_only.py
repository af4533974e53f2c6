"""The database itself refuses to change or remove a record.

On SQLite, a later migration that rebuilds the table has to create these triggers again.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_REFUSAL = "'The audit log is append-only.'"
_SQLITE_EVENTS = {
    "update": "UPDATE ON audit_record",
    "delete": "DELETE ON audit_record",
    # INSERT OR REPLACE removes a row without firing the trigger on DELETE.
    "replace": "INSERT ON audit_record WHEN EXISTS (SELECT 1 FROM audit_record WHERE id = new.id)",
}

CREATE = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_{name} BEFORE {event} BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
        for name, event in _SQLITE_EVENTS.items()
    ],
    "postgresql": [
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS"
        f" $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; END $$",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_record"
        " FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()",
    ],
}
REMOVE = {
    "sqlite": [f"DROP TRIGGER audit_no_{name}" for name in _SQLITE_EVENTS],
    "postgresql": ["DROP FUNCTION audit_refuse CASCADE"],
}


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement)


def remove(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in REMOVE[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunPython(create, remove)]
