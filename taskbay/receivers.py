"""What reacts to each signal, in order. All of it runs in the sender's transaction."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.db.models.signals import post_delete
from django.dispatch import Signal

from artifacts.documents import document_read
from taskbay.approvals import lifecycle, signals
from taskbay.background import contained
from taskbay.inbox import assignments, items
from taskbay.inbox import signals as inbox
from taskbay.notifications import receivers as notifications
from taskbay.outgoing import receivers as outgoing
from taskbay.search import files, index
from taskbay.search.models import File
from taskbay.slack import receivers as slack
from taskbay.tasks import archive, privacy
from taskbay.tasks.changes import Change, changed
from taskbay.tasks.commands import mailbox, reports

Receiver: TypeAlias = Callable[..., None]


def connect() -> None:
    _connect(
        changed,
        # These three add to the change, so they come before those that only read it.
        mailbox.on_change,
        lifecycle.on_change,
        reports.on_change,
        items.on_change,
        assignments.on_change,
        dispensable(index.on_change, when=index.is_concerned),
        dispensable(files.on_change, when=files.is_concerned),
        dispensable(notifications.on_change, when=notifications.is_concerned),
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
    _connect(
        signals.settled,
        items.let_go,
        assignments.free_from_outsider,
        items.wake,
        dispensable(notifications.on_settlement),
    )
    _connect(changed, dispensable(slack.on_change, when=slack.is_concerned))
    _connect(signals.opened, dispensable(slack.on_request))
    _connect(signals.advanced, dispensable(slack.on_decision))
    _connect(signals.settled, dispensable(slack.on_decision))
    # These contain their own failures, so that an agent without endpoints pays for no savepoint.
    _connect(changed, outgoing.on_change)
    _connect(signals.settled, outgoing.on_settlement)
    _connect(inbox.assigned, dispensable(notifications.on_assignment))
    _connect(inbox.changed_hands, dispensable(notifications.on_change_of_hands))
    _connect(inbox.handed_over, dispensable(notifications.on_handover))
    _connect(inbox.unattended, dispensable(notifications.on_unattended))
    _connect(inbox.escalated, dispensable(notifications.on_escalation))
    _connect(inbox.overdue, dispensable(notifications.on_overdue))
    _connect(inbox.mentioned, dispensable(notifications.on_mention))
    for decided in signals.advanced, signals.settled:
        _connect(decided, dispensable(index.on_decision))
    _connect(privacy.shared, notifications.on_share)  # No admin gets in without its owner's notice.
    _connect(archive.archived, items.on_archive)
    _connect(document_read, dispensable(files.on_document_read))
    post_delete.connect(files.on_delete, sender=File)


def dispensable(receiver: Receiver, when: Callable[[Change], bool] | None = None) -> Receiver:
    """Its failure is logged, and what it reacts to commits without it.

    That takes a savepoint, which `when` spares the changes that do not concern it.
    """

    @wraps(receiver)
    def receive(**arguments: Any) -> None:
        if not when or when(arguments["change"]):
            with contained(f"{receiver.__module__}.{receiver.__name__}"):
                receiver(**arguments)

    return receive


def _connect(signal: Signal, *receivers: Receiver) -> None:
    for receiver in receivers:
        # The id keeps a second `ready()`, as in a test that changes the apps, from adding twins.
        signal.connect(receiver, weak=False, dispatch_uid=(receiver.__module__, receiver.__name__))
