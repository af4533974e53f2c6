from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.errors import Refusal
from taskbay.operations.backup.save import back_up


class Command(BaseCommand):
    help = "Write the whole store, files included, to one file. Taskbay may be serving."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="Replaced only once the new backup is whole.")

    def handle(self, *, file: Path, **_: Any) -> None:
        if file.exists() and not file.is_file():
            raise CommandError(f"{file} is not a file. Name one, such as taskbay.tar.")
        try:
            file, written = back_up(file)
        except Refusal as refusal:
            raise CommandError(refusal) from None
        except OSError as error:
            raise CommandError(f"No backup was made. {error}") from None
        key_file = settings.TASKBAY_DATA_DIR / "secret_key"
        in_file = key_file.exists() and key_file.read_text().strip() == settings.SECRET_KEY
        self.stdout.write(
            f"Wrote {file} ({file.stat().st_size:,} bytes). Files in it: {written.blobs:,}.\n"
            "The secret key is not in the backup, and restoring credentials needs it. "
            f"Keep a copy of {key_file if in_file else 'SECRET_KEY'} somewhere else."
        )
        if written.lost_blobs:
            raise CommandError(
                "Storage has lost or damaged these files, so the backup lacks them: "
                + ", ".join(written.lost_blobs)
            )
