"""Linking a Slack account to a user.

The code travels from Taskbay to Slack. The other way round, whoever got a signed-in person to open
their link would act as that person.
"""

import hashlib
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.crypto import get_random_string

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Conflict, Invalid
from taskbay.protocol.text import one_line
from taskbay.slack.models import Account, Installation, LinkCode

CODE_MINUTES = 10

_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_CODE_LENGTH = 16  # 80 bits, so guesses need no limit.


def new_code(user: User) -> str:
    """It replaces the user's earlier one."""
    code = get_random_string(_CODE_LENGTH, _ALPHABET)
    expires_at = timezone.now() + timedelta(minutes=CODE_MINUTES)
    LinkCode.objects.update_or_create(
        user=user, defaults={"digest": _digest(code), "expires_at": expires_at}
    )
    return code


@transaction.atomic
def link(app: Installation, code: str, slack_id: str, slack_name: str) -> Account:
    """Raises `Refusal`."""
    valid = LinkCode.objects.filter(expires_at__gt=timezone.now(), user__is_active=True)
    if not (found := valid.select_for_update(of=["self"]).filter(digest=_digest(code)).first()):
        raise Invalid("That code is wrong, used or expired. Get a new one in Taskbay's settings.")
    try:
        account = Account.objects.create(
            user=found.user,
            installation=app,
            slack_id=slack_id,
            slack_name=one_line(slack_name, 100),
        )
    except IntegrityError:
        raise Conflict("One of the two accounts is already linked. Unlink it first.") from None
    found.delete()
    record(account.user, "slack.linked", account.user, account=slack_id)
    return account


@transaction.atomic
def unlink(user: User, *, by: User) -> None:
    LinkCode.objects.filter(user=user).delete()
    if account := Account.objects.select_for_update().filter(user=user).first():
        record(by, "slack.unlinked", user, account=account.slack_id)
        account.delete()


def user_of(slack_id: str) -> User | None:
    accounts = Account.objects.filter(slack_id=slack_id, user__is_active=True)
    account = accounts.select_related("user").first()
    return account.user if account else None


def _digest(code: str) -> str:
    return hashlib.sha256(code.upper().encode(errors="replace")).hexdigest()
