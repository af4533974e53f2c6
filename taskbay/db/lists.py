from typing import Any

from django.db.models import Func, JSONField


class AsList(Func):
    """All of a subquery's values as one, which may be null if there are none.

    It is no `Aggregate`, for which the ORM would group the subquery's rows.
    """

    function = "JSONB_AGG"
    output_field = JSONField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, function="JSON_GROUP_ARRAY", **context)
