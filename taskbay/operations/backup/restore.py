"""Putting a backup into an empty store. Every refusal comes before the first write."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from artifacts.jobs import is_intact
from artifacts.models import Blob
from taskbay.agents.encryption import can_decrypt, is_encrypted
from taskbay.audit.log import record
from taskbay.errors import Conflict, Invalid
from taskbay.internals import sequence_reset_sql
from taskbay.operations.backup import archive, schema, tables
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command, Delivery
from taskbay.tasks.models.commands import UNSETTLED

_RESTORED = "This had not been delivered when the backup was made. It may have been since."


@dataclass(frozen=True, slots=True)
class Restored:
    header: archive.Header
    checksums: archive.Checksums
    uncertain: int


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
    schema.move_to(header.migrations)
    models = schema.models_at(header.migrations)
    with transaction.atomic():
        for label, table in _tables(path):
            tables.load(models[label], table)
        with connection.cursor() as cursor:
            for statement in sequence_reset_sql(models.values()):
                cursor.execute(statement)
        uncertain = _interrupt_work(models)
    call_command("migrate", interactive=False, verbosity=0)
    _settle_commands()
    record(None, "store.restored", backup=header.created_at.isoformat(), uncertain=uncertain)
    return Restored(header, checksums, uncertain)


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
    for _, table in _tables(path):
        names, lines = tables.read(table)
        if columns := [number for number, name in enumerate(names) if is_encrypted(name)]:
            secrets = (row[number] for row in map(json.loads, lines) for number in columns)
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
    return commands.filter(status__in=UNSETTLED).update(status=Delivery.DISPATCHING, due_at=now)


def _settle_commands() -> None:
    """As a relay would, with the true reason. Questions that these answered open again."""
    for pk, conversation_id in list(Command.objects.unsettled().values_list("pk", "conversation")):
        with changing(conversation_id) as change:
            if command := Command.objects.unsettled().filter(pk=pk).first():
                command.task = change.lock_task(command.task_id) if command.task_id else None
                outbox.set_status(change, command, Delivery.UNCERTAIN, _RESTORED)
