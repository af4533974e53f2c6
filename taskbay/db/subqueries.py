from django.db.models import Exists


class ExistsForRow(Exists):
    """For a subquery beside an OR, which finds its rows by a key of the outer row.

    PostgreSQL plans a plain `Exists` there twice, and may then hash the result for a whole table,
    however few rows the outer query is limited to. An offset keeps it from doing either.
    """

    template = "EXISTS(%(subquery)s OFFSET 0)"
