from django.db import models


class DiscardedFile(models.Model):
    """A blob whose row is gone, and whose file has yet to be deleted from storage."""

    digest = models.CharField("SHA-256", max_length=64, primary_key=True)

    def __str__(self) -> str:
        return self.digest
