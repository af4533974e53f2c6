import uuid
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Self

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.models.grants import Grant, Level
from taskbay.db.fields import ExactJSONField
from taskbay.protocol import card_signatures, extensions
from taskbay.protocol.cards import Card, Extension, Interface, read_card
from taskbay.protocol.connectors import A2A, CONNECTORS
from taskbay.protocol.connectors.base import Connector
from taskbay.protocol.dialects import Dialect, FileEncoding
from taskbay.protocol.oauth2 import OAuthClient
from taskbay.protocol.origins import at_origin

# The protocol of an agent that is never called.
WEBHOOK = "webhook"


class AuthScheme(models.TextChoices):
    NONE = "", "None"
    BEARER = "bearer", "Bearer token"
    API_KEY = "apiKey", "API key"
    OAUTH2 = "oauth2", "OAuth2 client"


class Signature(models.TextChoices):
    """What is known of who wrote a card."""

    UNSIGNED = "unsigned", "Not signed"
    UNPINNED = "unpinned", "Signed, no key pinned"
    VERIFIED = "verified", "Verified"
    FAILING = "failing", "No longer verifies"


class AgentQuerySet(models.QuerySet["Agent"]):
    def listed(self, chosen: str = "") -> Self:
        """For lists and pickers. An archived agent is there only if a link has `chosen` it."""
        with suppress(ValueError):
            return self.filter(Q(archived_at=None) | Q(pk=uuid.UUID(chosen)))
        return self.filter(archived_at=None)

    def archived(self) -> Self:
        return self.filter(archived_at__isnull=False)

    def with_token(self, digest: str) -> Self:
        previous = Q(previous_token_digest=digest, previous_token_until__gt=timezone.now())
        return self.filter(Q(webhook_token_digest=digest) | previous)

    def readable_by(self, user: User) -> Self:
        """Agents of which the user may read anything, if only one skill."""
        if user.is_admin:
            return self
        return self.filter(pk__in=Grant.objects.held_by(user).values("agent"))

    def operable_by(self, user: User) -> Self:
        if user.is_admin:
            return self
        return self.filter(pk__in=Grant.objects.held_by(user, Level.OPERATE).values("agent"))


def _internal_text(help_text: str = "") -> "models.TextField[str, str]":
    return models.TextField(
        blank=True, default="", db_default="", editable=False, help_text=help_text
    )


class Agent(models.Model):
    """A server that we call through a connector, or a program that only calls our webhook."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=200)
    enabled = models.BooleanField(
        default=True, help_text="A disabled agent keeps its history, but takes no new work."
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    archived_at = models.DateTimeField(null=True, editable=False)
    archived_by = models.ForeignKey(
        User, models.SET_NULL, null=True, editable=False, related_name="+", db_index=False
    )

    protocol = models.CharField(max_length=20, editable=False, help_text="Chooses its connector.")
    card_url = models.TextField("card URL", blank=True)
    card_json = ExactJSONField(null=True, editable=False)
    card_read_at = models.DateTimeField(null=True, editable=False)
    card_due_at = models.DateTimeField(null=True, editable=False)
    card_keys = _internal_text("Public keys in PEM, one of which must have signed its cards.")
    card_refusal = _internal_text("Why the card that it serves now is not used.")
    extended_card_json = ExactJSONField(null=True, editable=False)
    extended_card_error = _internal_text()
    origin = models.TextField(
        blank=True, help_text="The only origin that gets messages, whatever the card names."
    )
    dialect = models.CharField(
        max_length=20,
        blank=True,
        choices=[(each.value, each.value) for each in Dialect],
        help_text="The interface to prefer, if the card offers several.",
    )
    file_encoding = models.CharField(
        max_length=5,
        choices=[(each.value, each.value.title()) for each in FileEncoding],
        default=FileEncoding.TWICE.value,
        db_default=FileEncoding.TWICE.value,
        help_text="How often files are encoded as base64 over A2A 0.3 HTTP+JSON."
        " The Python SDK does it twice, and the specification once.",
    )
    declared_extensions = ExactJSONField(default=list, editable=False)

    auth_scheme = models.CharField("credentials", max_length=10, blank=True, choices=AuthScheme)
    auth_header = models.CharField(
        "API key header",
        max_length=100,
        blank=True,
        help_text="Leave empty to send the key where the card asks, or else as X-API-Key.",
    )
    oauth_client_json = ExactJSONField(null=True, editable=False)
    encrypted_secret = models.TextField(blank=True, editable=False)
    ca_certificates = _internal_text()
    client_certificate = _internal_text()
    encrypted_client_key = _internal_text()

    identify = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="It is told who sent a message."
    )
    console_url = _internal_text("The issuer of identities if TASKBAY_PUBLIC_URL is not set.")

    webhook_token_digest = models.CharField(max_length=64, editable=False)
    previous_token_digest = _internal_text()
    previous_token_until = models.DateTimeField(null=True, editable=False)

    a2ui_functions = models.BooleanField(
        "A2UI functions",
        default=False,
        help_text="Let this agent's surfaces use Taskbay's own formatters and checks.",
    )

    private_by_default = models.BooleanField(
        default=False,
        db_default=False,
        help_text="New conversations are private, unless whoever starts one chooses otherwise.",
    )

    discovery_due_at = models.DateTimeField(
        null=True, editable=False, help_text="When it is next asked for work that began elsewhere."
    )

    last_error = models.TextField(blank=True, editable=False)
    last_error_at = models.DateTimeField(null=True, editable=False)
    fails_messages = models.BooleanField(
        default=False,
        db_default=False,
        editable=False,
        help_text="The error met a message, so a card that can be read does not disprove it.",
    )

    objects = AgentQuerySet.as_manager()

    class Meta:
        ordering = ["name", "id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(archived_at=None) | Q(enabled=False), name="archived_is_disabled"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.pk])

    def clean(self) -> None:
        if self.is_archived and self.enabled:
            raise ValidationError("This agent is archived. Restore it on its page in the console.")

    @property
    def is_archived(self) -> bool:
        return self.archived_at is not None

    @property
    def availability(self) -> str:
        return "archived" if self.is_archived else "enabled" if self.enabled else "disabled"

    @property
    def overlap_ends_at(self) -> datetime | None:
        """Until when its previous webhook token works, if that still does."""
        until = self.previous_token_until
        return until if until and until > timezone.now() else None

    @property
    def token_digests(self) -> tuple[str, ...]:
        previous = [self.previous_token_digest] if self.overlap_ends_at else []
        return self.webhook_token_digest, *previous

    @property
    def spoken_protocol(self) -> str:
        """A row that was made without a protocol has the one that its card implies."""
        return self.protocol or (A2A if self.has_card else WEBHOOK)

    @property
    def connector_class(self) -> type[Connector] | None:
        return CONNECTORS.get(self.spoken_protocol)

    @property
    def is_called(self) -> bool:
        """Whether the relay sends it its commands. Any other collects them from its mailbox."""
        return self.connector_class is not None

    @property
    def protocol_label(self) -> str:
        return self.connector_class.label if self.connector_class else "Webhook"

    @property
    def can_overlap(self) -> bool:
        return not self.connector_class or self.connector_class.can_overlap

    @property
    def discovers(self) -> bool:
        return self.discovery_due_at is not None

    @property
    def has_card(self) -> bool:
        return bool(self.card_url)

    @cached_property
    def card(self) -> Card:
        """For an agent without one, a card with what it or its admin declared."""
        if not self.has_card:
            return Card(name=self.name, extensions=tuple(map(Extension, self.declared_extensions)))
        card = read_card(self.card_json, over_a2a=self.spoken_protocol == A2A)
        if card.offers_extended and self.extended_card_json:
            return card.extended_by(read_card(self.extended_card_json, over_a2a=False))
        return card

    @property
    def signature(self) -> Signature:
        if self.card_keys:
            return Signature.FAILING if self.card_refusal else Signature.VERIFIED
        is_signed = card_signatures.signatures_of(self.card_json or {})
        return Signature.UNPINNED if is_signed else Signature.UNSIGNED

    @property
    def card_key_fingerprints(self) -> list[str]:
        return card_signatures.fingerprints(self.card_keys)

    @property
    def interface(self) -> Interface:
        return self.card.interface_at(self.origin, self.dialect)

    @property
    def has_file_encoding(self) -> bool:
        """Whether `file_encoding` makes any difference to it."""
        return bool(self.card.interfaces) and self.interface.dialect is Dialect.REST_0_3

    @property
    def endpoint(self) -> str:
        """Where messages go. Only an A2A card has interfaces, which may say somewhere else."""
        return self.interface.url if self.card.interfaces else at_origin(self.card_url, self.origin)

    @property
    def oauth_client(self) -> OAuthClient | None:
        return OAuthClient(**self.oauth_client_json) if self.oauth_client_json else None

    def advertises(self, *uris: str) -> bool:
        return any(self.card.extension(uri) for uri in uris)

    def check_skill(self, skill_id: str) -> None:
        """Raise `ValidationError` unless work can be routed to this skill."""
        if not self.advertises(extensions.SKILL_ROUTING):
            raise ValidationError(f"{self} does not advertise the skill routing extension.")
        if not self.card.skill(skill_id):
            skills = ", ".join(skill.id for skill in self.card.skills) or "none"
            raise ValidationError(f"{self} has no such skill. Its skills: {skills}.")
