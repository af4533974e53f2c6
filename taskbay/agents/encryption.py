"""Stored secrets, encrypted under a key derived from SECRET_KEY.

A column that holds one is named `encrypted_…`. That is how rotation and restore find them all.
The one exception is allauth's table of second factors, which keeps them inside its JSON.
"""

import base64
from collections.abc import Iterator
from typing import Any, NamedTuple

from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models, transaction
from django.utils.crypto import salted_hmac

from taskbay.audit.log import record
from taskbay.errors import Conflict
from taskbay.internals import mfa

_FACTORS = "mfa.authenticator", "data"


def cipher() -> MultiFernet:
    keys = (
        salted_hmac("taskbay.credentials", "", secret, algorithm="sha256").digest()
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])


def is_encrypted(column: str) -> bool:
    return column.startswith("encrypted_")


def can_decrypt(stored: str) -> bool:
    try:
        cipher().decrypt(stored)
    except InvalidToken:
        return False
    return True


def secret_in(label: str, column: str, value: Any) -> str | None:
    """What is encrypted in a column's value, if anything. `label` is the model's, in lower case."""
    if (label, column) == _FACTORS:
        return value[name] if (name := mfa.secret_name(value)) else None
    return (value or None) if is_encrypted(column) else None


def holds_secrets(label: str, column: str) -> bool:
    return is_encrypted(column) or (label, column) == _FACTORS


class Stored(NamedTuple):
    row: models.Model
    column: str
    secret: str

    @property
    def holder(self) -> str:
        if isinstance(self.row, Authenticator):
            return f"second factor of {self.row.user.username}"
        return f"{self.row._meta.verbose_name} {self.row}"

    def replace(self, secret: str) -> None:
        held = getattr(self.row, self.column)
        value = held | {mfa.secret_name(held): secret} if isinstance(held, dict) else secret
        type(self.row)._base_manager.filter(pk=self.row.pk).update(**{self.column: value})


def stored_secrets(*, lock: bool = False) -> Iterator[Stored]:
    for model in apps.get_models():
        label, columns = model._meta.label_lower, model._meta.concrete_fields
        for column in (each.name for each in columns if holds_secrets(label, each.name)):
            rows = model._base_manager.order_by("pk")
            if is_encrypted(column):
                rows = rows.filter(**{f"{column}__gt": ""})
            for row in rows.select_for_update(no_key=True) if lock else rows:
                if secret := secret_in(label, column, getattr(row, column)):
                    yield Stored(row, column, secret)


@transaction.atomic
def reencrypt() -> int:
    """Put every secret under SECRET_KEY itself, or none. Returns how many there are."""
    count, unreadable = 0, []
    for stored in stored_secrets(lock=True):
        if can_decrypt(stored.secret):
            stored.replace(cipher().rotate(stored.secret).decode())
            count += 1
        else:
            unreadable.append(stored.holder)
    if unreadable:
        raise Conflict(
            f"No key decrypts the secret of: {', '.join(unreadable)}. Put the earlier key in "
            "SECRET_KEY_FALLBACKS, or enter those secrets again. Nothing was changed."
        )
    record(None, "secrets.reencrypted", count=count)
    return count
