from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.accounts.models import Scope, User
from taskbay.accounts.tokens import MOST_DAYS, days_from_now, issue_token, revoke_tokens
from taskbay.db.schema import ensure_migrated


class Command(BaseCommand):
    help = "Print a new API token of a user, or revoke those with the label that you give."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add", "revoke"])
        parser.add_argument("name", help="The user's name.")
        parser.add_argument(
            "--label",
            default="",
            help="What the token is for. Without one, `revoke` revokes the unlabelled tokens.",
        )
        parser.add_argument(
            "--scope",
            action="append",
            choices=Scope.values,
            help="Repeat it for several. With none, the token has all its user's rights.",
        )
        parser.add_argument(
            "--expires-days",
            type=int,
            metavar="N",
            help="When the token expires. By default it never does.",
        )

    def handle(self, *, action: str, name: str, label: str, **limits: Any) -> None:
        scopes, days = limits["scope"], limits["expires_days"]
        if action == "revoke" and (scopes or days is not None):
            raise CommandError("Tokens are revoked by their --label alone.")
        if days is not None and not 1 <= days <= MOST_DAYS:
            raise CommandError(f"--expires-days must be from 1 to {MOST_DAYS}.")
        ensure_migrated()
        try:
            user = User.objects.get_by_natural_key(name)
        except User.DoesNotExist:
            raise CommandError(f"There is no user named {name}.") from None
        if action == "add":
            expires_at = days_from_now(days)
            self.stdout.write(issue_token(user, label[:100], scopes=scopes, expires_at=expires_at))
        elif count := revoke_tokens(user, label[:100]):
            self.stdout.write(f"Tokens revoked: {count}.")
        else:
            labels = ", ".join(sorted({repr(token.label) for token in user.tokens.all()}))
            raise CommandError(
                f"{name} has no token labelled {label!r}. Labels: {labels or 'none'}."
            )
