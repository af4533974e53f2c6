import getpass
import sys
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.accounts.models import Role
from taskbay.accounts.users import add_user
from taskbay.db.schema import ensure_migrated


class Command(BaseCommand):
    help = "Create a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add"])
        parser.add_argument("name")
        parser.add_argument("--role", required=True, type=str.lower, choices=Role.values)
        parser.add_argument(
            "--password-stdin", action="store_true", help="Read the password instead of asking."
        )

    def handle(self, *, name: str, role: str, password_stdin: bool, **_: Any) -> None:
        password = sys.stdin.readline().rstrip("\r\n") if password_stdin else getpass.getpass()
        ensure_migrated()
        try:
            add_user(name, role, password)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self.stdout.write(f"Added {name} as {role}.")
