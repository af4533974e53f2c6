"""Checks of the database, of storage, and of the files in it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection

from artifacts.models import Blob
from artifacts.store import is_intact
from taskbay.accounts.models import Role, User
from taskbay.datadir import configured_directory
from taskbay.internals.databases import has_unapplied_migrations
from taskbay.operations.backup import schema
from taskbay.operations.doctor.findings import Finding, note, ok, problem, quoted
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Attachment

# Room for the largest request, staged and then archived.
_LEAST_FREE_BYTES = 256 * 1024 * 1024
_MOST_NAMED = 20
_BATCH = 500
_REPAIR = (
    "Copy each back into storage from `blobs/` in a backup, or send the same file to Taskbay again,"
    " which repairs it. If all are missing, check TASKBAY_DATA_DIR or the TASKBAY_S3 variables."
)


def database_remedy() -> str:
    if settings.TASKBAY_EMBEDDED:
        return "Run as the data directory's owner. If the file is damaged, restore a backup."
    return "Check that PostgreSQL is running, and DATABASE_URL's host, user, password and name."


def storage_remedy() -> str:
    if isinstance(default_storage, FileSystemStorage):
        return "Check that the data directory is mounted, and that Taskbay's user owns it."
    return "Check that the bucket exists, the TASKBAY_S3 variables, and the access key's rights."


def check_database() -> Iterator[Finding]:
    """Whether the other checks can read it."""
    if settings.TASKBAY_EMBEDDED and not Path(connection.settings_dict["NAME"]).exists():
        yield problem(
            f"There is no store in {configured_directory()}.",
            "Set TASKBAY_DATA_DIR, or DATABASE_URL and REDIS_URL, as the server has them."
            " For a new installation, run `taskbay serve`.",
        )
    elif not schema.are_known(schema.applied()):
        yield problem(
            "A later release of Taskbay has migrated it.",
            "Install that release, or restore a backup from before the upgrade.",
        )
    elif has_unapplied_migrations():
        yield problem("It lacks migrations of this release.", "Run `taskbay migrate`.")
    else:
        yield ok(f"{connection.display_name} answers, and has every migration.")


def check_database_health() -> Iterator[Finding]:
    yield from _check_sqlite() if settings.TASKBAY_EMBEDDED else _check_postgresql()
    if not User.objects.filter(role=Role.ADMIN, is_active=True).exists():
        yield note("There is no active admin.", "Run `taskbay user add NAME --role admin`.")


def check_storage() -> Iterator[Finding]:
    """Whether it can be read. `check_files` says if it has room."""
    try:
        default_storage.listdir("")
    except FileNotFoundError:
        if not isinstance(default_storage, FileSystemStorage):
            raise
        yield ok(f"{configured_directory() / 'blobs'} is made with the first file.")
    else:
        is_directory = isinstance(default_storage, FileSystemStorage)
        yield ok(f"{default_storage.path('') if is_directory else 'The bucket'} can be read.")


def check_files() -> Iterator[Finding]:
    if isinstance(default_storage, FileSystemStorage):
        yield from _check_room(Path(default_storage.path("")))
    intact = lost = 0
    archived = Blob.objects.filter(archive_due_at=None).order_by("pk")
    last = ""
    while batch := list(archived.filter(pk__gt=last)[:_BATCH]):
        last = batch[-1].pk
        for blob in batch:
            if not (fault := _fault_of(blob)):
                intact += 1
            elif archived.contains(blob):  # Retention may have deleted it meanwhile.
                lost += 1
                if lost <= _MOST_NAMED:
                    yield problem(f"{blob.storage_name} {fault}{_use_of(blob)}.", _REPAIR)
    if lost > _MOST_NAMED:
        yield problem(f"So are {lost - _MOST_NAMED:,} more.", _REPAIR)
    yield ok(f"Files that match their SHA-256: {intact:,}.")
    if staged := Blob.objects.filter(archive_due_at__isnull=False).count():
        yield note(
            f"Files that wait in the database for their move to storage: {staged:,}.",
            "If they stay, check that a worker runs, and read its log.",
        )


def _check_sqlite() -> Iterator[Finding]:
    yield from _check_room(Path(connection.settings_dict["NAME"]))
    if (verdict := _ask("PRAGMA quick_check(1)")) == "ok":
        yield ok("Its file is sound.")
    else:
        yield problem(f"Its file is damaged: {quoted(verdict)}", "Restore a backup.")


def _check_postgresql() -> Iterator[Finding]:
    if _ask("SHOW transaction_read_only") == "off":
        yield ok("It takes writes.")
    else:
        yield problem(
            "It is read-only.",
            "Point DATABASE_URL at the primary, or turn default_transaction_read_only off.",
        )


def _ask(statement: str) -> object:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()[0]


def _check_room(path: Path) -> Iterator[Finding]:
    """Whether a file or a directory, which may have yet to be made, can grow."""
    existing = next(each for each in (path, *path.parents) if each.exists())
    if not os.access(existing, os.W_OK):
        yield problem(
            f"{existing} cannot be written.",
            "Mount it writable, and run Taskbay as the user who owns it.",
        )
    if (free := shutil.disk_usage(existing).free) < _LEAST_FREE_BYTES:
        yield problem(
            f"The disk of {existing} has {free >> 20} MiB free.",
            "Free some space, or enlarge the disk. `taskbay prune --days N` deletes old work.",
        )


def _fault_of(blob: Blob) -> str:
    try:
        if is_intact(blob):
            return ""
        return "is damaged" if default_storage.exists(blob.storage_name) else "is missing"
    except OSError as error:
        return f"cannot be read ({quoted(error)})"


def _use_of(blob: Blob) -> str:
    if not (attachment := Attachment.objects.filter(blob=blob).first()):
        return ""
    name = one_line(attachment.filename, 100) or "a file"
    return f". It is {name} in {attachment.conversation.get_absolute_url()}"
