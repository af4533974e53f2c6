"""What reacts to each signal, in order. All of it runs in the sender's transaction."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.dispatch import Signal

from taskbay.approvals import lifecycle, signals
from taskbay.background import contained
from taskbay.inbox import assignments, items
from taskbay.notifications import receivers as notifications
from taskbay.search import index
from taskbay.tasks.changes import changed

Receiver: TypeAlias = Callable[..., None]


def connect() -> None:
    _connect(
        changed,
        lifecycle.on_change,  # First, since it opens approvals and fails commands.
        items.on_change,
        dispensable(index.on_change),
        dispensable(notifications.on_change),
    )
    _connect(
        signals.opened,
        assignments.free_for_deciders,
        items.wake,
        dispensable(notifications.on_request),
    )
    _connect(
        signals.advanced,
        assignments.free_for_deciders,
        items.wake,
        dispensable(notifications.on_first_approval),
    )
    _connect(signals.settled, items.let_go, items.wake, dispensable(notifications.on_settlement))
    _connect(assignments.assigned, dispensable(notifications.on_assignment))


def dispensable(receiver: Receiver) -> Receiver:
    """Its failure is logged, and what it reacts to commits without it."""

    @wraps(receiver)
    def receive(**arguments: Any) -> None:
        # These take no interest in text that is still arriving, which is spared the savepoint.
        if (change := arguments.get("change")) and change.is_only_streaming:
            return
        with contained(f"{receiver.__module__}.{receiver.__name__}"):
            receiver(**arguments)

    return receive


def _connect(signal: Signal, *receivers: Receiver) -> None:
    for receiver in receivers:
        # The id keeps a second `ready()`, as in a test that changes the apps, from adding twins.
        signal.connect(receiver, weak=False, dispatch_uid=(receiver.__module__, receiver.__name__))
