from django.conf import settings
from django.core.management import CommandError, call_command
from filelock import FileLock

from taskbay.internals.databases import has_unapplied_migrations


def ensure_migrated() -> None:
    """Migrate an embedded store. A cluster has many processes, so its operator does that."""
    if not has_unapplied_migrations():
        return
    if not settings.TASKBAY_EMBEDDED:
        raise CommandError("The database is not up to date. Run `taskbay migrate` first.")
    with FileLock(settings.TASKBAY_DATA_DIR / "migrate.lock"):
        call_command("migrate", interactive=False, verbosity=0)
