"""How an agent's trust settings are given and shown."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from taskbay.agents import certificates, identity
from taskbay.agents.models import Agent, Signature
from taskbay.api.schema import WITHOUT_NUL, Input, Output, Time

Pem = Annotated[str, Field(max_length=certificates.MAX_PEM_LENGTH), WITHOUT_NUL]
# Null becomes an empty text. A default is not validated, so None still means that it was left out.
ClearablePem = Annotated[Pem | None, AfterValidator(lambda text: text or "")]

CARD_KEYS = "Public keys, as text: PEM, a JWK or a JWK set. One must have signed the card."
IDENTIFY = "Each send and cancel says who made it, in the header X-Taskbay-Identity."


class Certificates(Input):
    """All in PEM. What is left out stays as it is, and null removes."""

    ca: ClearablePem = Field(None, description="It takes the place of the system's CAs.")
    client_certificate: ClearablePem = Field(None, description="Give it together with its key.")
    client_key: ClearablePem = Field(None, json_schema_extra={"writeOnly": True})

    @property
    def client(self) -> tuple[str, str] | None:
        if self.client_certificate is None and self.client_key is None:
            return None
        return self.client_certificate or "", self.client_key or ""


class Certificate(Output):
    subject: str
    expires_at: Time

    @classmethod
    def of(cls, summary: certificates.Summary) -> Self:
        return cls(subject=summary.subject, expires_at=summary.expires_at)


class ExtendedCard(Output):
    status: Literal["read", "stale", "missing"] = Field(description="Stale: an earlier one stays.")
    error: str | None


class Trust(Output):
    issuer: str | None = Field(description="The `iss` of its identities, with `identify`.")
    ca: list[Certificate]
    client_certificate: Certificate | None
    card_signature: Signature
    card_keys: list[str] = Field(description="The SHA-256 of each pinned key, in DER.")
    extended_card: ExtendedCard | None = Field(description="Null if the card offers none.")

    @classmethod
    def of(cls, agent: Agent) -> Self:
        client = certificates.client_summary(agent)
        return cls(
            issuer=identity.issuer_for(agent) if agent.identify else None,
            ca=list(map(Certificate.of, certificates.summaries(agent.ca_certificates))),
            client_certificate=Certificate.of(client) if client else None,
            card_signature=agent.signature,
            card_keys=agent.card_key_fingerprints,
            extended_card=_extended_card(agent) if agent.card.offers_extended else None,
        )


def _extended_card(agent: Agent) -> ExtendedCard:
    error = agent.extended_card_error or None
    if not agent.extended_card_json:
        return ExtendedCard(status="missing", error=error)
    return ExtendedCard(status="stale" if error else "read", error=error)
