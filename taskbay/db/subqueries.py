from django.db.models import Exists


class ExistsForRow(Exists):
    """For a subquery that finds one row of a large table, by a key of the outer row.

    Beside an OR, PostgreSQL would run a plain `Exists` over that whole table and hash the result,
    however few rows the outer query is limited to. An offset keeps it from doing so.
    """

    template = "EXISTS(%(subquery)s OFFSET 0)"
