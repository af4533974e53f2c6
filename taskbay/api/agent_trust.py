"""An agent's certificates and pinned keys, and the keys that sign who sent a message."""

from typing import Literal, Self
from uuid import UUID

from ninja import Router
from pydantic import Field

from taskbay.agents import identity, trust
from taskbay.api.agents import AgentDetail, managed_agent
from taskbay.api.openapi import refusals
from taskbay.api.schema import Input, Output, Time
from taskbay.api.scopes import ADMIN
from taskbay.api.trust_fields import CARD_KEYS, Certificates, Pem
from taskbay.web.auth import ApiRequest, require_admin

router = Router(tags=["Agents"], by_alias=True)

_AGENT = "/agents/{uuid:agent_id}"
_REFUSALS = refusals(400, 403, 404, 409)


class CardKeys(Input):
    card_keys: Pem = Field(pattern=r"\S", description=CARD_KEYS)


class Rotation(Input):
    withdraw: bool = Field(False, strict=True, description="Unpublish every old key at once.")


class IdentityKey(Output):
    kid: str
    use: Literal["signing", "next", "retiring"]
    created_at: Time
    retires_at: Time | None


class IdentityKeys(Output):
    items: list[IdentityKey]

    @classmethod
    def published(cls) -> Self:
        items = [
            {
                "kid": key.kid,
                "use": key.use or "retiring",
                "created_at": key.created_at,
                "retires_at": key.retires_at,
            }
            for key in identity.published_keys()
        ]
        return cls.model_validate({"items": items})


@router.patch(f"{_AGENT}/certificates", response=AgentDetail, openapi_extra=_REFUSALS)
def change_certificates(request: ApiRequest, agent_id: UUID, body: Certificates) -> AgentDetail:
    """The card is read with them at once, and `connection.lastError` says if that failed."""
    agent = managed_agent(request.auth, agent_id)
    agent = trust.change_certificates(agent, ca=body.ca, client=body.client, by=request.auth)
    return AgentDetail.of(agent, request.auth)


@router.put(f"{_AGENT}/card-keys", response=AgentDetail, openapi_extra=_REFUSALS)
def put_card_keys(request: ApiRequest, agent_id: UUID, body: CardKeys) -> AgentDetail:
    """The card is read at once. Unless these keys verify it, nothing changes."""
    agent = managed_agent(request.auth, agent_id)
    return AgentDetail.of(trust.pin_card_keys(agent, body.card_keys, by=request.auth), request.auth)


@router.delete(f"{_AGENT}/card-keys", response={204: None}, openapi_extra=refusals(403, 404, 409))
def delete_card_keys(request: ApiRequest, agent_id: UUID) -> None:
    trust.pin_card_keys(managed_agent(request.auth, agent_id), "", by=request.auth)


@router.get("/identity-keys", response=IdentityKeys, auth=ADMIN, openapi_extra=refusals(403))
def list_identity_keys(request: ApiRequest) -> IdentityKeys:
    """Those at /.well-known/jwks.json. All agents share them."""
    require_admin(request.auth)
    return IdentityKeys.published()


@router.post("/identity-keys/rotate", response=IdentityKeys, openapi_extra=refusals(400, 403, 409))
def rotate_identity_keys(request: ApiRequest, body: Rotation) -> IdentityKeys:
    """The next key takes over, and the old one stays published for an hour."""
    require_admin(request.auth)
    identity.rotate_keys(withdraw=body.withdraw, by=request.auth)
    return IdentityKeys.published()
