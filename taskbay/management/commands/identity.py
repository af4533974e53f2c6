from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.agents import identity
from taskbay.db.schema import ensure_migrated
from taskbay.errors import Refusal


class Command(BaseCommand):
    help = "List or replace the keys that sign who sent a message."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "action",
            choices=["list", "rotate", "withdraw"],
            help="`rotate` keeps the old key published for an hour. Use `withdraw` after a leak.",
        )

    def handle(self, *, action: str, **_: Any) -> None:
        ensure_migrated()
        if action != "list":
            try:
                identity.rotate_keys(withdraw=action == "withdraw")
            except Refusal as refusal:
                raise CommandError(refusal) from None
        for key in identity.published_keys():
            use = key.use or f"published until {key.retires_at:%Y-%m-%d %H:%M} UTC"
            self.stdout.write(f"{key.kid} {use}")
