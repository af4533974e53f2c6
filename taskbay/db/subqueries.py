"""Subqueries that are run for each row, so that a short page of a large table stays quick."""

from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db.models import BooleanField, Exists, F, Func, QuerySet
from django.db.models.expressions import RawSQL


class ExistsForRow(Exists):
    """For a subquery that finds its rows by a key of the outer row.

    Beside an OR, PostgreSQL plans a plain `Exists` twice. There and elsewhere, it may go through a
    whole table, however few rows the outer query is limited to. An offset keeps it from both.
    """

    template = "EXISTS(%(subquery)s OFFSET 0)"


class FoundIn(Func):
    """Likewise, whether `field` equals `column` of one of the rows.

    Those are compiled at once, which spares the ORM copying a large query at each use.
    """

    output_field = BooleanField()

    def __init__(self, field: str, rows: QuerySet[Any], column: str) -> None:
        super().__init__(F(field))
        self.rows = compiled(rows.values(wanted=F(column)))

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        if not self.rows:
            raise EmptyResultSet
        field, params = compiler.compile(self.source_expressions[0])
        found = f"SELECT 1 FROM ({self.rows.sql}) AS found WHERE found.wanted = {field}"
        return f"EXISTS({found} LIMIT 1 OFFSET 0)", (*self.rows.params, *params)


def compiled(rows: QuerySet[Any, Any]) -> RawSQL | None:
    """None if it can have no rows."""
    try:
        return RawSQL(*rows.query.sql_with_params())
    except EmptyResultSet:
        return None
