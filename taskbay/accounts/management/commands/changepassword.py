import getpass
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.accounts import resets
from taskbay.accounts.models import User
from taskbay.db.schema import ensure_migrated
from taskbay.errors import Invalid


class Command(BaseCommand):
    """Django's own leaves no record, and writes back the whole row as it was before the prompt."""

    help = "Set a user's password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", nargs="?", help="By default, your name on this machine.")

    def handle(self, *, username: str | None, **_: Any) -> None:
        ensure_migrated()
        username = username or getpass.getuser()
        if not (user := User.objects.named(username).first()):
            raise CommandError(f"There is no user named {username}.")
        if (password := getpass.getpass()) != getpass.getpass("Password (again): "):
            raise CommandError("The two passwords differ.")
        try:
            resets.set_password(user, password)
        except Invalid as refusal:
            raise CommandError(str(refusal)) from None
        self.stdout.write(f"Changed the password of {user.username}.")
