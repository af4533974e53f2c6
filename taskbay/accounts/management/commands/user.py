import getpass
import sys
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.accounts import factors
from taskbay.accounts.models import Role, User
from taskbay.accounts.users import add_user
from taskbay.db.schema import ensure_migrated


class Command(BaseCommand):
    help = "Create a user, or remove the second factors of one who has lost them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add", "reset-second-factor"])
        parser.add_argument("name")
        parser.add_argument(
            "--role",
            type=str.lower,
            choices=Role.values,
            help="The role of a new user. `add` needs it.",
        )
        parser.add_argument(
            "--password-stdin", action="store_true", help="Read the password from standard input."
        )

    def handle(
        self, *, name: str, role: str | None, password_stdin: bool, action: str = "add", **_: Any
    ) -> None:
        if action == "reset-second-factor":
            self._reset(name)
        elif role:
            self._add(name, role, password_stdin)
        else:
            raise CommandError("Give the new user's --role.", returncode=2)

    def _add(self, name: str, role: str, password_stdin: bool) -> None:
        password = sys.stdin.readline().rstrip("\r\n") if password_stdin else getpass.getpass()
        ensure_migrated()
        try:
            add_user(name, role, password)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self.stdout.write(f"Added {name} as {role}.")

    def _reset(self, name: str) -> None:
        ensure_migrated()
        if not (user := User.objects.named(name).first()):
            raise CommandError(f"There is no user {name}.")
        if factors.reset(user):
            self.stdout.write(f"Removed the second factors of {name}, and ended their sessions.")
        else:
            self.stdout.write(f"{name} has no second factor.")
