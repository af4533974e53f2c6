from django.db import models
from django.utils import timezone

PIECE_BYTES = 1024 * 1024
PDF = "application/pdf"


class Blob(models.Model):
    digest = models.CharField("SHA-256", max_length=64, primary_key=True)
    size = models.PositiveBigIntegerField()
    detected_type = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    archive_due_at = models.DateTimeField(
        null=True, help_text="When to try the move to storage again. Empty once it is there."
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["archive_due_at"],
                condition=models.Q(archive_due_at__isnull=False),
                name="blobs_staged",
            )
        ]

    def __str__(self) -> str:
        return self.digest

    @property
    def storage_name(self) -> str:
        return f"{self.digest[:2]}/{self.digest}"


class StagedPiece(models.Model):
    """Part of a blob's bytes, held in the database until storage has a verified copy."""

    blob = models.ForeignKey(Blob, models.CASCADE, related_name="pieces", db_index=False)
    number = models.PositiveIntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["blob", "number"], name="piece_once")]

    def __str__(self) -> str:
        return f"{self.blob_id} #{self.number}"


class Deposit(models.Model):
    """A file that went to storage ahead of its blob. It is deleted if that never comes."""

    digest = models.CharField("SHA-256", max_length=64)
    due_at = models.DateTimeField(help_text="When to stop waiting for the blob.")

    def __str__(self) -> str:
        return self.digest


class Kind(models.TextChoices):
    """Each is a module of `artifacts.readers`."""

    PDF = "pdf", "PDF"
    OFFICE = "office", "A Word document or a spreadsheet"
    DIAGRAM = "diagram", "The source of a Mermaid diagram"


class Document(models.Model):
    """What a job has made of a blob: images of its pages, its sheets or its HTML, and its words."""

    blob = models.OneToOneField(Blob, models.CASCADE, primary_key=True, related_name="document")
    due_at = models.DateTimeField(null=True, help_text="When to try again. Empty once it is done.")
    page_count = models.PositiveIntegerField(default=0, help_text="With or without an image.")
    problem = models.CharField(max_length=100, blank=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.PDF)
    content = models.JSONField(default=dict, help_text="Its `sheets`, or its unsanitized `html`.")
    words = models.TextField(null=True, help_text="Null until it is read.")  # noqa: DJ001

    class Meta:
        indexes = [
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="documents_due"
            )
        ]

    def __str__(self) -> str:
        return self.blob_id


class Page(models.Model):
    """Whoever may read the document may read the image."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="pages", db_index=False)
    number = models.PositiveIntegerField()
    image = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["document", "number"], name="page_once")]

    def __str__(self) -> str:
        return f"Page {self.number} of {self.document_id}"
