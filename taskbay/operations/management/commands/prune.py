from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.db.schema import ensure_migrated
from taskbay.operations.locks import housekeeping
from taskbay.operations.retention import prune


class Command(BaseCommand):
    help = "Delete old finished tasks now, and the files that nothing refers to any more."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--days",
            type=float,
            default=settings.TASKBAY_RETENTION_DAYS,
            help="How long to keep them. Default: TASKBAY_RETENTION_DAYS.",
        )

    def handle(self, *, days: float, **_: Any) -> None:
        if not days > 0:
            raise CommandError("Give --days, above zero, or set TASKBAY_RETENTION_DAYS.")
        ensure_migrated()
        with housekeeping(wait=True):
            pruned = prune(days)
        self.stdout.write(
            f"Deleted tasks: {pruned.tasks:,}. Conversations: {pruned.conversations:,}. "
            f"Files: {pruned.files:,}."
        )
