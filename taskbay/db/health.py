"""Whether the database answers and can grow, found out without storing anything."""

import math
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from django.db import Error, ProgrammingError, connection, transaction

from taskbay.outages import Outage, outage_behind

_ROOM_BYTES = 256 * 1024
_GROWTH_HOLDS_SECONDS = 5

_grew_at = -math.inf


def database_outage() -> Outage | None:
    try:
        return _probe_sqlite() if connection.vendor == "sqlite" else _probe_postgresql()
    except (Error, OSError) as error:
        return outage_behind(error) or Outage.DATABASE


def _probe_sqlite() -> Outage | None:
    """A write to the database would wait for its writer, and may fit in a page that is free."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    database = Path(connection.settings_dict["NAME"])
    files = database, database.with_name(f"{database.name}-wal")
    with tempfile.TemporaryFile(dir=database.parent) as probe:
        # The hole takes no room, and brings any limit on a file's size to bear.
        probe.seek(max(file.stat().st_size for file in files if file.exists()))
        probe.write(bytes(_ROOM_BYTES))
    return None


def _probe_postgresql() -> Outage | None:
    """PostgreSQL does not tell how much room it has, but a new table always needs some."""
    global _grew_at
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SHOW transaction_read_only")
        if cursor.fetchone() == ("on",):
            return Outage.READ_ONLY
        # Anyone may ask, and each table leaves dead rows in the catalogue.
        if time.monotonic() - _grew_at > _GROWTH_HOLDS_SECONDS:
            with suppress(ProgrammingError):  # The role may not have the right to create one.
                cursor.execute("CREATE TEMPORARY TABLE taskbay_probe AS SELECT 1")
            _grew_at = time.monotonic()
        transaction.set_rollback(True)
    return None
