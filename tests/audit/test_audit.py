import pytest
from django.db import IntegrityError, connection, transaction

from taskbay.audit import export
from taskbay.audit.log import record
from taskbay.audit.models import Record


def test_the_database_refuses_to_change_a_record(db):
    record(None, "thing.happened")
    erasure = {
        "sqlite": "INSERT OR REPLACE INTO audit_record SELECT * FROM audit_record",
        "postgresql": "TRUNCATE audit_record",
    }[connection.vendor]
    for sql in "UPDATE audit_record SET actor = 'x'", "DELETE FROM audit_record", erasure:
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
