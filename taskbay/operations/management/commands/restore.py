from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from filelock import Timeout

from taskbay.datadir import key_file, key_in, server_lock
from taskbay.errors import Refusal
from taskbay.operations.backup.restore import restore


class Command(BaseCommand):
    help = "Put a backup into an empty store, of either profile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--lose-secrets",
            action="store_true",
            help="Restore even if SECRET_KEY cannot decrypt the secrets. Enter them again later.",
        )

    def handle(self, *, file: Path, lose_secrets: bool, **_: Any) -> None:
        directory = settings.TASKBAY_DATA_DIR
        try:
            with server_lock(directory) if settings.TASKBAY_EMBEDDED else nullcontext():
                restored = restore(file, lose_secrets=lose_secrets)
        except Timeout:
            raise CommandError(f"Taskbay is serving from {directory}. Stop it first.") from None
        except (Refusal, OSError) as error:
            raise CommandError(f"Nothing was restored. {error}") from None
        self.stdout.write(
            f"Restored the backup of {restored.header.created_at:%Y-%m-%d %H:%M:%S} UTC. "
            f"Files verified: {restored.checksums.blobs:,}. "
            f"Unsent commands, now marked uncertain: {restored.uncertain:,}. "
            f"Pending approvals, which may have been decided since: {restored.approvals:,}."
        )
        if settings.TASKBAY_EMBEDDED:
            self.stdout.write(
                f"The secret key is kept in {key_file(directory)}."
                if key_in(directory) == settings.SECRET_KEY
                else "Go on setting SECRET_KEY: a key file cannot keep the spaces around this one."
            )
        if lost := restored.checksums.lost_blobs:
            self.stderr.write(f"These files were lost before the backup: {', '.join(lost)}")
