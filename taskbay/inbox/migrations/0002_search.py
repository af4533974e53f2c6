"""Each database's own full-text index, derived from the documents' rows."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_ADD = "INSERT INTO inbox_search (rowid, terms, agent_id) VALUES (new.id, new.terms, new.agent_id);"
_DROP = (
    "INSERT INTO inbox_search (inbox_search, rowid, terms, agent_id)"
    " VALUES ('delete', old.id, old.terms, old.agent_id);"
)

CREATE = {
    # The ascii tokenizer leaves our terms as they are. An agent's id is a term too, for grants.
    "sqlite": [
        "CREATE VIRTUAL TABLE inbox_search USING fts5(terms, agent_id, content='inbox_document',"
        " content_rowid='id', tokenize='ascii', detail=none, columnsize=0)",
        f"CREATE TRIGGER inbox_search_insert AFTER INSERT ON inbox_document BEGIN {_ADD} END",
        f"CREATE TRIGGER inbox_search_delete AFTER DELETE ON inbox_document BEGIN {_DROP} END",
        f"CREATE TRIGGER inbox_search_update AFTER UPDATE ON inbox_document BEGIN {_DROP} {_ADD} END",
    ],
    "postgresql": [
        "ALTER TABLE inbox_document ADD COLUMN vector tsvector"
        " GENERATED ALWAYS AS (array_to_tsvector(string_to_array(terms, ' '))) STORED",
        # Every search reads the whole list of pending entries, so that is kept short.
        "CREATE INDEX inbox_search ON inbox_document USING gin (vector)"
        " WITH (gin_pending_list_limit = 256)",
    ],
}
REMOVE = {
    "sqlite": [
        *(f"DROP TRIGGER inbox_search_{event}" for event in ("insert", "delete", "update")),
        "DROP TABLE inbox_search",
    ],
    "postgresql": ["ALTER TABLE inbox_document DROP COLUMN vector"],
}


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement)


def remove(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in REMOVE[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("inbox", "0001_initial")]
    operations = [migrations.RunPython(create, remove)]
