from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def ensure_migrated() -> None:
    """Migrate an embedded store. A cluster has many processes, so its operator does that."""
    if not _is_behind():
        return
    if not settings.TASKBAY_EMBEDDED:
        raise CommandError("The database is not up to date. Run `taskbay migrate` first.")
    with FileLock(settings.TASKBAY_DATA_DIR / "migrate.lock"):
        call_command("migrate", interactive=False, verbosity=0)


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
