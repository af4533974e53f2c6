"""Telling an agent who sent a message, in a statement that Taskbay signs.

Two keys are published: the one that signs, and the next. A rotation thus moves to a key that
agents already have in their caches.
"""

import time
import uuid
from collections.abc import Callable
from datetime import UTC, timedelta

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from jwt.algorithms import ECAlgorithm

from taskbay.accounts.models import User
from taskbay.agents.encryption import can_decrypt, cipher
from taskbay.agents.models import Agent, IdentityKey, KeyUse
from taskbay.audit.log import record
from taskbay.errors import Conflict
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.transport import Unreachable

ALGORITHM = "ES256"
LIFETIME_SECONDS = 120
CACHE_SECONDS = 60
RETIREMENT = timedelta(hours=1)
# The subject of what no person sent. A person's is a UUID.
NOBODY = "taskbay"


def issuer_for(agent: Agent) -> str:
    return settings.TASKBAY_PUBLIC_URL or agent.console_url


def subject_of(user: User) -> str:
    """An id alone could come round again, in a database that was restored from a backup."""
    joined = user.created_at.astimezone(UTC).isoformat()
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"taskbay:user:{user.pk}:{joined}"))


def signer(agent: Agent, user: User | None) -> Callable[[], str]:
    """What it returns needs no database, and makes a fresh statement each time."""
    key = IdentityKey.objects.filter(use=KeyUse.SIGNING).first() or published_keys()[0]
    if not can_decrypt(key.encrypted_private_key):
        raise Unreachable(
            "The key that signs identities was stored under another SECRET_KEY."
            " Withdraw it with `taskbay identity withdraw`."
        )
    private = cipher().decrypt(key.encrypted_private_key)
    claims: JsonObject = {"iss": issuer_for(agent), "aud": agent.origin, "sub": NOBODY, "teams": []}
    if user:
        teams = sorted(user.teams.values_list("name", flat=True))
        claims |= {"sub": subject_of(user), "preferred_username": user.username, "teams": teams}

    def sign() -> str:
        now = int(time.time())
        fresh = {"iat": now, "exp": now + LIFETIME_SECONDS, "jti": str(uuid.uuid4())}
        return jwt.encode(claims | fresh, private, ALGORITHM, headers={"kid": key.kid})

    return sign


def published_keys() -> list[IdentityKey]:
    """The one that signs, the next, and then those that retire. Any that is missing is made."""
    published = IdentityKey.objects.filter(Q(use__isnull=False) | Q(retires_at__gt=timezone.now()))
    keys = list(published)
    if missing := set(KeyUse.values) - {key.use for key in keys}:
        # Each use is unique, so of two processes that get here, both go on with the first's keys.
        IdentityKey.objects.bulk_create(map(_new_key, sorted(missing)), ignore_conflicts=True)
        keys = list(published.all())
    return sorted(keys, key=lambda key: (key.use != KeyUse.SIGNING, not key.use, key.created_at))


def key_set() -> JsonObject:
    usage = {"use": "sig", "alg": ALGORITHM}
    return {"keys": [key.public_jwk | usage | {"kid": key.kid} for key in published_keys()]}


def rotate_keys(*, withdraw: bool = False, seen: str = "", by: User | None = None) -> None:
    """To `withdraw` is to unpublish them all at once: what leaked one may have leaked the next.

    `seen` is the `kid` that signed when the person looked. A second click would otherwise move
    to a key that no agent has fetched yet.
    """
    keys, now, old = IdentityKey.objects, timezone.now(), published_keys()[0]
    if seen and seen != old.kid and not withdraw:
        raise Conflict("The key has been replaced since you opened the page, so it stays.")
    with transaction.atomic():
        if not keys.select_for_update().filter(pk=old.pk, use=KeyUse.SIGNING).first():
            raise Conflict("Someone else has just replaced the key. Look, and try again.")
        (keys.all() if withdraw else keys.filter(retires_at__lte=now)).delete()
        retired = {"use": None, "retires_at": now + RETIREMENT, "encrypted_private_key": ""}
        keys.filter(pk=old.pk).update(**retired)
        keys.filter(use=KeyUse.NEXT).update(use=KeyUse.SIGNING)
        action = "identity_keys.withdrawn" if withdraw else "identity_keys.rotated"
        record(by, action, old=old.kid, new=published_keys()[0].kid)


def _new_key(use: str) -> IdentityKey:
    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return IdentityKey(
        use=use,
        public_jwk=ECAlgorithm.to_jwk(key.public_key(), as_dict=True),
        encrypted_private_key=cipher().encrypt(private).decode(),
    )
