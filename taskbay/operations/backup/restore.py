"""Putting a backup into an empty store. Every refusal comes before the first write."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Model, Q
from django.utils import timezone

from artifacts.models import Blob
from artifacts.store import is_intact
from taskbay.agents.encryption import can_decrypt, holds_secrets, reencrypt, secret_in
from taskbay.approvals.models import Approval
from taskbay.audit.log import record
from taskbay.datadir import keep_secret_key
from taskbay.errors import Conflict, Invalid
from taskbay.internals.databases import sequence_reset_sql
from taskbay.operations.backup import archive, schema, tables
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Action, Command, Delivery
from taskbay.tasks.models.commands import UNSETTLED

_RESTORED = "This had not been delivered when the backup was made. It may have been since."


@dataclass(frozen=True, slots=True)
class Restored:
    header: archive.Header
    checksums: archive.Checksums
    uncertain: int
    approvals: int = 0


def restore(path: Path, *, lose_secrets: bool = False) -> Restored:
    """Raises `Refusal`. Rows go into the schema that they came from, and are then migrated."""
    _require_empty()
    header, checksums = archive.verify(path)
    if not schema.are_known(header.migrations):
        raise Invalid("A later release of Taskbay made this backup. Upgrade, then restore it.")
    if not lose_secrets:
        _require_key(path)

    # Until the rows commit, nothing refers to these files and the store still counts as empty.
    _store_blobs(path)
    if settings.TASKBAY_EMBEDDED:
        keep_secret_key(settings.TASKBAY_DATA_DIR, settings.SECRET_KEY)
    schema.move_to(header.migrations)
    models = schema.models_at(header.migrations)
    with transaction.atomic():
        for label, table in _tables(path):
            tables.load(models[label], table)
        with connection.cursor() as cursor:
            for statement in sequence_reset_sql(models.values()):
                cursor.execute(statement)
        uncertain = _interrupt_work(models)
        _skip_issued_numbers(models)
    call_command("migrate", interactive=False, verbosity=0)
    approvals = _mark_approvals(header.created_at)
    _settle_commands()
    if settings.TASKBAY_EMBEDDED and settings.SECRET_KEY_FALLBACKS:
        with suppress(Conflict):  # Only --lose-secrets lets an unreadable one get this far.
            reencrypt()  # The directory keeps one key.
    record(None, "store.restored", backup=header.created_at.isoformat(), uncertain=uncertain)
    return Restored(header, checksums, uncertain, approvals)


def _require_empty() -> None:
    applied = schema.applied()
    if not schema.are_known(applied):
        raise Conflict("A later release of Taskbay has migrated this store.")
    models = schema.models_at(applied).values() if applied else ()
    if any(model._base_manager.exists() for model in models):
        raise Conflict(
            "This store is not empty. Restore into a new data directory or a new database."
        )


def _require_key(path: Path) -> None:
    for label, table in _tables(path):
        names, lines = tables.read(table)
        if columns := [(at, name) for at, name in enumerate(names) if holds_secrets(label, name)]:
            rows = map(json.loads, lines)
            secrets = (secret_in(label, name, row[at]) for row in rows for at, name in columns)
            if not all(map(can_decrypt, filter(None, secrets))):
                raise Conflict(
                    "This SECRET_KEY cannot decrypt the credentials in the backup. Set SECRET_KEY "
                    "to the key that they were stored under: embedded, it is in the file "
                    "secret_key in the old data directory. If it is lost, add --lose-secrets."
                )


def _tables(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    from_first = dropwhile(lambda member: member[0] == archive.HEADER, archive.members(path))
    for name, content in takewhile(lambda member: member[0].startswith(archive.TABLES), from_first):
        yield name.removeprefix(archive.TABLES).removesuffix(".jsonl.gz"), content


def _store_blobs(path: Path) -> None:
    for name, content in archive.members(path):
        if name.startswith(archive.BLOBS):
            blob = Blob(digest=archive.sha256_of(content))
            if not is_intact(blob):
                default_storage.save(blob.storage_name, File(content, blob.digest))
                if not is_intact(blob):
                    raise OSError(f"Storage returned other bytes for {blob.digest}.")


def _interrupt_work(models: dict[str, type[Model]]) -> int:
    """Leave things as a relay that died would, so that one that is running sends nothing."""
    now = timezone.now()
    models["artifacts.blob"]._base_manager.exclude(archive_due_at=None).update(archive_due_at=None)
    tasks = models["tasks.task"]._base_manager.exclude(lease=None)
    tasks.exclude(due_at=None).update(due_at=now)
    tasks.update(lease=None)
    commands = models["tasks.command"]._base_manager
    commands.exclude(lease=None).update(lease=None)
    # A reply that awaits approval leaves only by a new decision, whose request carries a warning.
    unapproved = Q(status=Delivery.PENDING, due_at=None, cursor=None)
    # Its task has ended, so nobody could send it again, and its program would wait for ever.
    uncollected_cancellation = Q(action=Action.CANCEL, cursor__isnull=False)
    doubtful = commands.filter(status__in=UNSETTLED).exclude(unapproved | uncollected_cancellation)
    return doubtful.update(status=Delivery.DISPATCHING, due_at=now)


def _skip_issued_numbers(models: dict[str, type[Model]]) -> None:
    """Clients hold cursors and event ids from after the backup, and would skip any given out again.

    How far those got is unknown, but nothing counts as fast as the clock's microseconds. So this
    holds when a backup is restored twice, too, and the numbers still fit a JavaScript number.
    """
    unissued = time.time_ns() // 1000
    mailbox, agents = models["tasks.mailbox"], models["agents.agent"]._base_manager
    mailboxes = mailbox._base_manager
    new = [mailbox(agent_id=pk) for pk in agents.values_list("pk", flat=True)]
    mailboxes.bulk_create(new, ignore_conflicts=True)
    mailboxes.filter(cursor__lt=unissued).update(cursor=unissued)
    tasks = models["tasks.task"]._base_manager.filter(finished_at=None)
    tasks.filter(event_count__lt=unissued).update(event_count=unissued)


def _mark_approvals(backed_up_at: datetime) -> int:
    """Returns how many are pending. One that an earlier restore marked keeps its longer doubt."""
    pending = Approval.objects.pending()
    pending.filter(restored_from=None).update(restored_from=backed_up_at)
    return pending.count()


def _settle_commands() -> None:
    """As a relay would, with the true reason. Questions that these answered open again."""
    interrupted = Command.objects.filter(status=Delivery.DISPATCHING)
    for pk, conversation_id in list(interrupted.values_list("pk", "conversation")):
        with changing(conversation_id) as change:
            if command := interrupted.filter(pk=pk).first():
                command.task = change.lock_task(command.task_id) if command.task_id else None
                outbox.set_status(change, command, Delivery.UNCERTAIN, _RESTORED)
