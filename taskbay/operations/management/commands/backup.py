import signal
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.datadir import key_file, key_in
from taskbay.errors import Refusal
from taskbay.operations.backup.save import back_up


class Command(BaseCommand):
    help = "Write the whole store, files included, to one file. Taskbay can keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file",
            type=Path,
            help="An existing file is replaced only once the new backup is complete.",
        )

    def handle(self, *, file: Path, **_: Any) -> None:
        if file.exists() and not file.is_file():
            raise CommandError(f"{file} is not a file. Name one, such as taskbay.tar.")
        _unwind_when_stopped()
        try:
            file, written = back_up(file)
        except Refusal as refusal:
            raise CommandError(refusal) from None
        except OSError as error:
            raise CommandError(f"No backup was made. {error}") from None
        directory = settings.TASKBAY_DATA_DIR
        key = key_file(directory) if key_in(directory) == settings.SECRET_KEY else "SECRET_KEY"
        self.stdout.write(
            f"Wrote {file} ({file.stat().st_size:,} bytes). Files in it: {written.blobs:,}.\n"
            "The secret key is not in the backup, and restoring credentials needs it. "
            f"Keep a copy of {key} somewhere else."
        )
        if written.lost_blobs:
            raise CommandError(
                "Storage has lost or damaged these files, so the backup lacks them: "
                + ", ".join(written.lost_blobs)
            )


def _unwind_when_stopped() -> None:
    """Left to their defaults, these end the process before it can delete its draft."""
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, lambda received, _: sys.exit(128 + received))
