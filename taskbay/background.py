"""Work beside the main path: jobs, sweeps, and steps whose failure must stay their own.

Work that must happen is a row first. The broker only hurries it, and a sweep finds what that lost.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from celery import current_app
from celery.exceptions import OperationalError as BrokerError
from django.db import OperationalError, connection, transaction
from django.db.models import Model, QuerySet

from taskbay.turns import fair_round

logger = logging.getLogger(__name__)

ROUND = 100
REST_SECONDS = 30

M = TypeVar("M", bound=Model)

# For each model, the rows that this process failed to sweep, and when it may try them again.
_resting = defaultdict[type[Model], dict[object, float]](dict)


def hurry(job: str, *arguments: object) -> None:
    """Queue a Celery job by its name, once the current transaction commits."""
    transaction.on_commit(lambda: current_app.send_task(job, arguments, retry=False), robust=True)


@contextmanager
def contained(work: str) -> Iterator[None]:
    """Log a failure of the block and go on. In a transaction, only its own writes are undone."""
    in_transaction = connection.in_atomic_block
    try:
        with transaction.atomic() if in_transaction else nullcontext():
            yield
    except Exception as error:
        # Without the broker, the database or the transaction, all that follows would fail too.
        is_lost = (
            transaction.get_rollback() if in_transaction else isinstance(error, OperationalError)
        )
        if is_lost or isinstance(error, BrokerError):
            raise
        logger.exception("%s failed.", work)


def sweep_rows(due: QuerySet[M], act: Callable[[M], object], *, owner: str = "") -> None:
    """Act on a round of due rows. One that fails sits out a while, so that it fills no round.

    With `owner`, the round is shared among the values of that field.
    """
    resting = _resting[due.model]
    for pk in [pk for pk, until in resting.items() if until <= time.monotonic()]:
        del resting[pk]
    due = due.exclude(pk__in=list(resting))
    for row in fair_round(due, owner, ROUND) if owner else due[:ROUND]:
        with contained(f"The sweep of {due.model._meta.label} {row.pk}"):
            try:
                act(row)
            except Exception:
                resting[row.pk] = time.monotonic() + REST_SECONDS
                raise
