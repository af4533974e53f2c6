"""Cards that are signed, and cards that say more to those with credentials."""

import json
from copy import deepcopy

import jwt
import pytest
import rfc8785
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import AgentCard
from a2a.utils.signing import create_agent_card_signer
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from google.protobuf.json_format import ParseDict
from jwt.algorithms import ECAlgorithm

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.demo.sample import Script
from taskbay.protocol.card_signatures import Unverified, read_keys, verified
from taskbay.protocol.exactjson import Malformed, loads
from taskbay.protocol.extensions import SKILL_ROUTING
from tests.api.wire import audited
from tests.support.certificates import new_key, private_pem, public_pem

KEY, OTHER_KEY = new_key(), new_key()
PINNED = public_pem(KEY)
PUBLIC = {"id": "look", "name": "Look", "description": "Für alle ✓", "tags": []}
HIDDEN = {"id": "refund", "name": "Refund", "description": "For staff", "tags": ["money"]}
GUARDED = {
    "securitySchemes": {
        "key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}},
        "bearer": {"httpAuthSecurityScheme": {"scheme": "bearer"}},
    },
    "securityRequirements": [{"schemes": {"bearer": {"list": ["all"]}}}],
}
ROUTING = {"uri": SKILL_ROUTING, "params": {"most": 40, "share": 0.5, "none": "", "off": False}}
CARD = {
    "name": "Signed",
    "description": "",
    "version": "1",
    "capabilities": {"streaming": False, "extensions": [ROUTING]},
    "supportedInterfaces": [
        {"url": "https://agent.test/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "0.3"}
    ],
    "skills": [PUBLIC],
    **GUARDED,
}


def sdk_signer(key=KEY, algorithm="ES256"):
    return create_agent_card_signer(private_pem(key), {"alg": algorithm, "kid": "1", "typ": "JOSE"})


def signed(card, key=KEY, *, over=None, algorithm="ES256"):
    form = over or {name: value for name, value in card.items() if name != "signatures"}
    protected, _, signature = jwt.PyJWS().encode(rfc8785.dumps(form), key, algorithm).split(".")
    return card | {"signatures": [{"protected": protected, "signature": signature}]}


def jwk(key):
    return ECAlgorithm.to_jwk(key, as_dict=True)


@pytest.mark.parametrize(
    ("make", "algorithm"),
    [
        (new_key, "ES256"),
        (lambda: rsa.generate_private_key(65537, 2048), "PS256"),
        (ed25519.Ed25519PrivateKey.generate, "EdDSA"),
    ],
)
def test_a_card_that_the_sdk_signed_verifies_without_what_it_left_out(make, algorithm):
    card = sdk_signer(key := make(), algorithm)(ParseDict(CARD, AgentCard()))
    served = loads(json.dumps(agent_card_to_dict(card))) | {"url": "https://other.test"}
    form = verified(served, read_keys(public_pem(key)))
    assert form["skills"][0]["description"] == PUBLIC["description"]
    assert "url" not in form


def test_a_card_verifies_as_served_and_as_the_specification_trims_it():
    served = CARD | {"own": [], "capabilities": {"streaming": False, "extensions": []}}
    assert verified(signed(served), PINNED)["own"] == []
    trimmed = CARD | {"capabilities": {"streaming": False}}
    assert "own" not in verified(signed(served, over=trimmed), PINNED)


def test_a_card_verifies_as_the_sdk_signed_it_before_1_0():
    form = {"name": "Älter", "securitySchemes": {"b": {"scheme": "bearer"}}, "url": "http://a.test"}
    protected, _, signature = jwt.encode(form, KEY, "ES256").split(".")
    served = form | {
        "protocolVersion": "0.3.0",
        "preferredTransport": "JSONRPC",
        "securitySchemes": {"b": {"type": "http", "scheme": "bearer"}},
        "skills": [],
        "signatures": [{"protected": protected, "signature": signature}],
    }
    assert verified(served, PINNED)["name"] == "Älter"


@pytest.mark.parametrize(
    "card",
    [
        CARD,
        signed(CARD) | {"name": "Changed"},
        signed(CARD) | {"name": "\ud83d"},
        signed(CARD) | {"version": loads("1e999")},
        signed(CARD, OTHER_KEY),
        signed(CARD, None, algorithm="none"),
        signed(CARD, "shared" * 8, algorithm="HS256"),
        CARD | {"signatures": [{"protected": 1}, {"protected": "é", "signature": "\ud83d"}, 3]},
        {"name": "Odd", "url": 1, "skills": 2, "signatures": [{}]},
    ],
)
def test_any_other_card_does_not(card):
    with pytest.raises(Unverified):
        verified(card, PINNED)


def test_keys_are_read_from_a_jwk_or_a_set():
    own, other = jwk(KEY.public_key()), jwk(OTHER_KEY.public_key())
    assert read_keys(json.dumps(own)) == PINNED
    assert verified(signed(CARD), read_keys(json.dumps({"keys": [other, own]})))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (private_pem(KEY), "private key"),
        (json.dumps({"keys": [jwk(KEY)]}), "private key"),
        ('{"kty": "oct", "k": "c2VjcmV0"}', "shared secret"),
        (public_pem(rsa.generate_private_key(65537, 1024)), "2048 bits"),
        (PINNED * 11, "At most 10"),
        *((each, "Give a public key") for each in ("hi", "{}", '{"keys": 1}', '{"kty": "EC"}')),
    ],
    ids=range(9),
)
def test_only_public_keys_can_be_pinned(text, said):
    with pytest.raises(Malformed, match=said):
        read_keys(text)


@pytest.mark.parametrize("secret", [jwk(KEY), {"kty": "oct", "k": "c2VjcmV0"}], ids=["d", "k"])
def test_a_secret_that_was_pasted_for_a_public_key_is_not_sent_back(admin_client, secret):
    form = {"url": "http://127.0.0.1:1", "card_keys": json.dumps(secret)}
    page = admin_client.post("/agents/connect", form).text
    assert "public key." in page
    assert (secret.get("d") or secret["k"]) not in page


def test_pinning_verifies_at_once(as_admin, scripted_agent):
    remote = scripted_agent()
    assert "not signed" in as_admin.refused("POST /agents", {"url": remote.url, "cardKeys": PINNED})
    remote.card = signed(remote.card)
    made = as_admin("POST /agents", {"url": remote.url}, 201)
    assert made["trust"]["cardSignature"] == "unpinned"

    route = f"/agents/{made['id']}/card-keys"
    assert "no signature" in as_admin.refused(f"PUT {route}", {"cardKeys": public_pem(OTHER_KEY)})
    assert Agent.objects.get().card_keys == ""
    assert as_admin(f"PUT {route}", {"cardKeys": PINNED})["trust"]["cardSignature"] == "verified"
    as_admin(f"DELETE {route}", status=204)
    assert [len(detail["keys"]) for _, detail in audited("agent.card_keys_changed")] == [1, 0]


def test_a_card_that_stops_verifying_is_not_used(as_admin, admin_client, scripted_agent):
    remote = scripted_agent(skills=[PUBLIC])
    remote.card = signed(remote.card)
    made = as_admin("POST /agents", {"url": remote.url, "cardKeys": PINNED}, 201)
    refresh = f"POST /agents/{made['id']}/refresh"

    remote.card = deepcopy(remote.card) | {"skills": [HIDDEN]}
    remote.card["supportedInterfaces"][0]["url"] += "/moved"
    as_admin(refresh)
    kept = as_admin(refresh)
    assert (kept["skills"], kept["connection"]) == (made["skills"], made["connection"])
    assert kept["trust"]["cardSignature"] == "failing"
    assert len(audited("agent.card_refused")) == 1
    for page in "/agents", f"/agents/{made['id']}", f"/agents/{made['id']}/trust":
        assert "no signature that a pinned key verifies" in admin_client.get(page).text

    remote.card = signed(remote.card)
    mended = as_admin(refresh)
    assert ([each["id"] for each in mended["skills"]], mended["problems"]) == (["refund"], [])
    assert len(audited("agent.card_verified")) == 1


def test_a_reading_that_began_before_the_pin_is_dropped(as_admin, scripted_agent):
    remote = scripted_agent()
    remote.card = signed(remote.card)
    made = as_admin("POST /agents", {"url": remote.url}, 201)
    earlier = Agent.objects.get()
    as_admin(f"PUT /agents/{made['id']}/card-keys", {"cardKeys": PINNED})
    remote.card["skills"] = [HIDDEN]
    registry.refresh_card(earlier)
    assert Agent.objects.get().card.skills == ()


@pytest.mark.one_profile
@pytest.mark.parametrize("version", ["1.0", "0.3"])
@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_the_sdks_signed_extended_card_is_read(as_admin, operator, sdk_agent, version, binding):
    remote = sdk_agent(
        Script(None),
        version=version,
        binding=binding,
        capabilities={"extendedAgentCard": True, "extensions": [ROUTING]},
        skills=[PUBLIC],
        extended={"skills": [HIDDEN]},
        sign=sdk_signer(),
        **GUARDED,
    )
    made = as_admin("POST /agents", {"url": remote.url, "cardKeys": PINNED}, 201)
    assert made["trust"]["extendedCard"] == {"status": "read", "error": None}
    assert [each["id"] for each in made["skills"]] == ["look", "refund"]
    grant = {"username": "operator", "level": "operate", "skillId": "refund"}
    as_admin(f"POST /agents/{made['id']}/grants", grant, 201)


@pytest.fixture
def staff_only(scripted_agent):
    def serve(call):
        if call.headers["Authorization"] != "Bearer staff":
            call.reply({"detail": "Staff only"}, 401)
        elif remote.extended:
            call.result(remote.extended)
        else:
            call.reply({}, 503)

    remote = scripted_agent(serve, skills=[PUBLIC], capabilities={"extendedAgentCard": True})
    moved = [{"url": "http://127.0.0.1:1/", "protocolBinding": "JSONRPC"}]
    remote.extended = remote.card | {"skills": [HIDDEN], "supportedInterfaces": moved}
    return remote


def test_the_extended_card_follows_credentials_and_outlasts_a_failure(
    as_admin, admin_client, staff_only
):
    made = as_admin("POST /agents", {"url": staff_only.url}, 201)
    route = f"/agents/{made['id']}"
    assert made["trust"]["extendedCard"]["status"] == "missing"
    assert "HTTP 401: Staff only" in admin_client.get(route).text

    as_admin(f"PUT {route}/credentials", {"scheme": "bearer", "secret": "staff"}, 204)
    read = as_admin(f"GET {route}")
    assert (len(read["skills"]), read["problems"]) == (2, [])
    assert read["connection"]["endpoint"] == made["connection"]["endpoint"]

    staff_only.extended = None
    stale = as_admin(f"POST {route}/refresh")
    assert (stale["skills"], stale["trust"]["extendedCard"]["status"]) == (read["skills"], "stale")
    as_admin(f"DELETE {route}/credentials", status=204)
    assert as_admin(f"GET {route}")["skills"] == made["skills"]


def test_with_a_pinned_key_the_extended_card_must_be_signed_too(as_admin, staff_only):
    staff_only.card = signed(staff_only.card)
    body = {"url": staff_only.url, "credentials": {"scheme": "bearer", "secret": "staff"}}
    route = f"/agents/{as_admin('POST /agents', body, 201)['id']}"
    pinned = as_admin(f"PUT {route}/card-keys", {"cardKeys": PINNED})
    assert pinned["trust"]["extendedCard"] == {"status": "missing", "error": "It is not signed."}
    assert len(as_admin(f"GET {route}")["skills"]) == 1
    staff_only.extended = signed(staff_only.extended)
    assert len(as_admin(f"POST {route}/refresh")["skills"]) == 2
