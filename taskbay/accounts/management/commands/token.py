from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.accounts.models import User
from taskbay.accounts.tokens import issue_token
from taskbay.db.schema import ensure_migrated


class Command(BaseCommand):
    help = "Print a new API token of a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add"])
        parser.add_argument("name", help="The user's name.")
        parser.add_argument("--label", default="", help="What the token is for.")

    def handle(self, *, name: str, label: str, **_: Any) -> None:
        ensure_migrated()
        try:
            user = User.objects.get_by_natural_key(name)
        except User.DoesNotExist:
            raise CommandError(f"There is no user named {name}.") from None
        self.stdout.write(issue_token(user, label[:100]))
