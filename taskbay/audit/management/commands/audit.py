import re
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from taskbay.audit import chain
from taskbay.audit.verification import verify
from taskbay.db.schema import ensure_migrated


class Command(BaseCommand):
    help = "Check the audit log against its hash chain, and print the chain's head."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["verify"])
        parser.add_argument(
            "--head", metavar="DIGEST", help="An earlier head, which must still be in the chain."
        )

    def handle(self, *, head: str | None, **_: Any) -> None:
        kept = head and head.strip().lower()
        if kept is not None and not re.fullmatch("[0-9a-f]{64}", kept):
            raise CommandError("--head takes a digest of 64 hexadecimal digits.")
        ensure_migrated()
        try:
            chain.catch_up()
        except DatabaseError as error:  # As on a read-only copy, which can still be checked.
            self.stderr.write(f"The newest records could not be linked: {error}")
        # A running server may also have taken over, and still be at work on a long log.
        if waiting := chain.unlinked().count():
            self.stderr.write(f"Records not yet in the chain, and so not checked: {waiting:,}.")
        report = verify(kept)
        if report.backdated.count:
            cause = "Either a clock was wrong, or someone has added to the database directly."
            self.stderr.write(f"{report.backdated}\n{cause}")
        if report.faults.count:
            raise CommandError(f"The audit log does not verify.\n{report.faults}")
        self.stdout.write(f"Records verified: {report.head.position:,}.")
        if report.kept_head:
            self.stdout.write(f"Your head vouches for the first {report.kept_head.position:,}.")
        self.stdout.write(f"Head: {report.head.digest}")
