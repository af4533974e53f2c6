"""Stored secrets, encrypted under a key derived from SECRET_KEY.

A column that holds one is named `encrypted_…`. That is how rotation and restore find them all.
"""

import base64
from collections.abc import Iterator

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models, transaction
from django.utils.crypto import salted_hmac

from taskbay.audit.log import record
from taskbay.errors import Conflict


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


@transaction.atomic
def reencrypt() -> int:
    """Put every secret under SECRET_KEY itself, or none. Returns how many there are."""
    count, unreadable = 0, []
    for row, column in _secrets():
        if not can_decrypt(stored := getattr(row, column)):
            unreadable.append(f"{row._meta.verbose_name} {row}")
            continue
        rows = type(row)._base_manager.filter(pk=row.pk)
        count += rows.update(**{column: cipher().rotate(stored).decode()})
    if unreadable:
        raise Conflict(
            f"No key decrypts the secret of: {', '.join(unreadable)}. Put the earlier key in "
            "SECRET_KEY_FALLBACKS, or enter those secrets again. Nothing was changed."
        )
    record(None, "secrets.reencrypted", count=count)
    return count


def _secrets() -> Iterator[tuple[models.Model, str]]:
    for model in apps.get_models():
        for column in filter(is_encrypted, (each.name for each in model._meta.concrete_fields)):
            rows = model._base_manager.filter(**{f"{column}__gt": ""}).order_by("pk")
            yield from ((row, column) for row in rows.select_for_update(no_key=True))
