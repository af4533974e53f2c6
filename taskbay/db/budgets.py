"""Reads that are bounded in bytes as well as in rows."""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any, TypeVar

from django.db import connection
from django.db.models import (
    BigIntegerField,
    Expression,
    F,
    Func,
    Manager,
    Model,
    OuterRef,
    QuerySet,
    Subquery,
    Sum,
    TextField,
    Value,
)
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce

M = TypeVar("M", bound=Model)

READ_BYTES = 4 * 1024 * 1024


class ByteLength(Func):
    function = "OCTET_LENGTH"
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


class Lines(Subquery):
    """The `line` of each of a query's rows, in their order, as one text."""

    template = "(SELECT COALESCE(STRING_AGG(line, CHR(10)), '') FROM (%(subquery)s) AS lines)"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = self.template.replace("STRING_AGG", "GROUP_CONCAT").replace("CHR", "CHAR")
        return self.as_sql(compiler, connection, template=template)


def bytes_in(*columns: str) -> Expression:
    lengths: list[Expression] = [Coalesce(ByteLength(F(each)), Value(0)) for each in columns]
    return reduce(add, lengths)


def total_of(rows: Manager[M] | QuerySet[M], owner: str, size: Combinable) -> Expression:
    """For each outer row, the sum over the `rows` whose `owner` it is."""
    own = rows.filter(**{owner: OuterRef("pk")}).order_by().values(owner)
    return Coalesce(
        Subquery(own.annotate(total=Sum(size)).values("total")),
        Value(0),
        output_field=BigIntegerField(),
    )


def count_fitting(sizes: Iterable[int], budget: int) -> int:
    """How many of the first sizes fit. One always does, or its reader could never get past it."""
    count = 0
    for size in sizes:
        if (budget := budget - size) < 0 and count:
            break
        count += 1
    return count


def first_rows(
    rows: QuerySet[M], size: Expression, most: int, budget: int = READ_BYTES
) -> tuple[list[M], bool]:
    """The first ordered rows that fit a budget, and whether there are more."""
    sizes = rows.annotate(row_size=size).values_list("row_size", flat=True)[: most + 1]
    measured: list[int] = []
    total = 0
    # SQLite reads a value to measure it, so it must stop where the budget does.
    for each in sizes.iterator(1) if connection.vendor == "sqlite" else sizes:
        measured.append(each)
        if (total := total + each) > budget and len(measured) > 1:
            break
    count = min(count_fitting(measured, budget), most)
    return list(rows[:count]), len(measured) > count
