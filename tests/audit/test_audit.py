import pytest
from django.db import IntegrityError, connection, transaction

from taskbay.audit import chain, export
from taskbay.audit.log import record
from taskbay.audit.models import Record


@pytest.mark.parametrize(("table", "column"), [("audit_record", "actor"), ("audit_link", "digest")])
def test_the_database_refuses_to_change_a_record_or_its_link(db, table, column):
    record(None, "thing.happened")
    chain.extend()
    erasure = {
        "sqlite": f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}",
        "postgresql": f"TRUNCATE {table}",
    }[connection.vendor]
    for sql in f"UPDATE {table} SET {column} = 'x'", f"DELETE FROM {table}", erasure:
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            connection.cursor().execute(sql)
    assert Record.objects.get().actor == ""


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("\tx", "'\tx"),
        ("a;+1", "a;'+1"),
        ("007", "'007"),
        ("1e5", "'1e5"),
        ("nightly-42 = fine", "nightly-42 = fine"),
        ("half \ud83d", "half \ufffd"),
    ],
)
def test_a_cell_stays_text(cell, written):
    assert export.as_text(cell) == written
