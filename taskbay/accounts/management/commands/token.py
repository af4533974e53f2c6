from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.accounts.models import User
from taskbay.accounts.tokens import issue_token, revoke_tokens
from taskbay.db.schema import ensure_migrated


class Command(BaseCommand):
    help = "Print a new API token of a user, or revoke those that have a label."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add", "revoke"])
        parser.add_argument("name", help="The user's name.")
        parser.add_argument("--label", default="", help="What the token is for.")

    def handle(self, *, action: str, name: str, label: str, **_: Any) -> None:
        ensure_migrated()
        try:
            user = User.objects.get_by_natural_key(name)
        except User.DoesNotExist:
            raise CommandError(f"There is no user named {name}.") from None
        if action == "add":
            self.stdout.write(issue_token(user, label[:100]))
        elif count := revoke_tokens(user, label[:100]):
            self.stdout.write(f"Tokens revoked: {count}.")
        else:
            labels = ", ".join(sorted({repr(token.label) for token in user.tokens.all()}))
            raise CommandError(
                f"{name} has no token labelled {label!r}. Labels: {labels or 'none'}."
            )
