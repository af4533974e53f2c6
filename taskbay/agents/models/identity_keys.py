import uuid

from django.db import models
from django.utils import timezone

from taskbay.db.fields import ExactJSONField


class KeyUse(models.TextChoices):
    SIGNING = "signing"
    NEXT = "next"


class IdentityKey(models.Model):
    """A key that signs who sent a message. One without a `use` is published until it retires."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    use = models.CharField(max_length=10, choices=KeyUse, null=True, blank=True, unique=True)
    public_jwk = ExactJSONField()
    encrypted_private_key = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    retires_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.kid

    @property
    def kid(self) -> str:
        return self.pk.hex
