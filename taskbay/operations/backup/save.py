"""Making a backup, while Taskbay serves."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.db import connection
from django.utils import timezone

from artifacts import store
from artifacts.models import Blob
from taskbay.db.reads import snapshot
from taskbay.errors import Conflict
from taskbay.operations.backup import archive, schema, tables
from taskbay.operations.backup.drafts import draft_of
from taskbay.operations.locks import housekeeping


def back_up(path: Path) -> tuple[Path, archive.Checksums]:
    """Write the store as it is at one moment. It is not migrated first. Raises `Refusal`."""
    if not (migrations := schema.applied()):
        raise Conflict("There is no store here. Check TASKBAY_DATA_DIR and DATABASE_URL.")
    if not schema.are_known(migrations):
        raise Conflict("A later release of Taskbay has migrated this store. Back it up with that.")
    with housekeeping(wait=True), draft_of(path) as draft:
        checksums = _write(draft, migrations, scratch=path.parent)
        draft.flush()
        os.fsync(draft.fileno())
        # An earlier backup may hold the only copy of what storage has lost.
        final = path.with_name(f"{path.name}.incomplete") if checksums.lost_blobs else path
        return Path(draft.name).replace(final), checksums


def _write(file: IO[bytes], migrations: set[archive.Migration], scratch: Path) -> archive.Checksums:
    models = schema.models_at(migrations)
    header = archive.Header(created_at=timezone.now(), migrations=sorted(migrations))
    with (
        archive.writing(file, header) as writer,
        tempfile.TemporaryFile("w+", dir=scratch) as blobs,
    ):
        with _patient_snapshot():
            for label, model in models.items():
                with tempfile.TemporaryFile(dir=scratch) as table:
                    tables.dump(model, table)
                    writer.add(f"{archive.TABLES}{label}.jsonl.gz", table)
            listed = Blob.objects.values_list("digest", "size").iterator()
            blobs.writelines(f"{digest} {size}\n" for digest, size in listed)
        # Blobs never change, so the snapshot need not last while they are copied.
        blobs.seek(0)
        for digest, size in map(str.split, blobs):
            _add_blob(writer, digest, int(size), scratch)
    return writer.checksums


def _add_blob(writer: archive.Writer, digest: str, size: int, scratch: Path) -> None:
    """One lost file is reported, and must not stand in the way of every backup from then on."""
    maybe_staged = Blob(digest=digest, size=size, archive_due_at=timezone.now())
    with tempfile.TemporaryFile(dir=scratch) as content:
        try:
            content.writelines(store.read(maybe_staged))
        except store.Damaged:
            content.truncate(0)
        content.seek(0)
        if archive.sha256_of(content) == digest:
            writer.add(archive.BLOBS + digest, content)
        else:
            writer.checksums.lost_blobs.append(digest)


@contextmanager
def _patient_snapshot() -> Iterator[None]:
    with snapshot():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
