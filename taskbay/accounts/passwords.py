"""Changing a password."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from taskbay.accounts.models import User
from taskbay.accounts.ratelimit import spend
from taskbay.audit.log import record
from taskbay.errors import Invalid

TRIES_A_MINUTE = 5


def spend_try(user: User) -> None:
    """Call it before checking the current password, which a borrowed session could else guess."""
    spend(f"password:{user.pk}", TRIES_A_MINUTE, "tries")


@transaction.atomic
def change_own(user: User, password: str) -> None:
    """For a person who has given their current one."""
    store(user, password)
    record(user, "user.password_changed", user)


def store(user: User, password: str) -> None:
    """It ends the user's sessions. Raises `Invalid` for a weak one."""
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    user.set_password(password)
    user.save(update_fields=["password"])
