"""What every page asks about its person, and the ORM takes ten times as long to build as to run.

Only the question is kept, never its answer, so a change of grants counts at once.
"""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from taskbay.accounts.models import User
from taskbay.db.reads import snapshot
from taskbay.db.subqueries import compiled

P = ParamSpec("P")
T = TypeVar("T")

# Where a badge says "99+".
COUNT_LIMIT = 100

_KEPT = 1000


def built_once(build: Callable[Concatenate[User, P], T]) -> Callable[Concatenate[User, P], T]:
    """`build` sees only a user's id, role and activity. It may not query, or read the clock."""

    @functools.lru_cache(_KEPT)
    def kept(pk: int, role: str, is_active: bool, *args: Any, **kwargs: Any) -> T:
        return build(User(pk=pk, role=role, is_active=is_active), *args, **kwargs)

    @functools.wraps(build)
    def built(user: User, /, *args: Any, **kwargs: Any) -> T:
        return kept(user.pk, user.role, user.is_active, *args, **kwargs)

    return built


def counter(rows_of: Callable[[User], QuerySet[Any]]) -> Callable[[User], int]:
    """Count a person's rows up to `COUNT_LIMIT`, with a statement that is `built_once`."""

    @built_once
    def statement(user: User) -> RawSQL | None:
        return compiled(rows_of(user).order_by().values("pk")[:COUNT_LIMIT])

    def count(user: User) -> int:
        if not (rows := statement(user)):
            return 0
        with snapshot(), connection.cursor() as cursor:  # For a transaction's settings.
            cursor.execute(f"SELECT COUNT(*) FROM ({rows.sql}) AS counted", rows.params)
            return int(cursor.fetchone()[0])

    return count
