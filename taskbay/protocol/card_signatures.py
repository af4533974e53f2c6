"""Verifying a card's signatures. Only pinned keys count: a `jku` or a `jwk` is never looked at."""

import hashlib
import json
import re
from itertools import product

import jwt
import rfc8785
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from jwt.utils import base64url_decode, base64url_encode

from taskbay.protocol import exactjson
from taskbay.protocol.canonical_cards import canonical_forms
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.fields import Fields

MOST_KEYS = 10
MOST_SIGNATURES = 5

_LONGEST_HEADER = 16_384  # One that is cut short verifies nothing.
_PEM = re.compile(r"-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----")
_CURVES = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_NOT_A_KEY = "Give a public key in PEM (BEGIN PUBLIC KEY), a JWK, or a JWK set."
_PRIVATE = "That is a private key, which only its owner should have. Give the public key."


class Unverified(Exception):
    """The message ends the sentence "The card …"."""


def read_keys(text: str) -> str:
    """Public keys as PEM, from PEM, a JWK or a JWK set. Raises `Malformed`."""
    if "PRIVATE KEY" in text:
        raise Malformed(_PRIVATE)
    try:
        keys = _from_jwks(text) if text.lstrip().startswith("{") else _from_pem(text)
    except Malformed:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, UnsupportedAlgorithm, jwt.PyJWTError):
        raise Malformed(_NOT_A_KEY) from None
    if not 0 < len(keys) <= MOST_KEYS:
        raise Malformed(f"At most {MOST_KEYS} keys can be pinned." if keys else _NOT_A_KEY)
    if not all(map(_algorithms_of, keys)):
        raise Malformed("A key must be RSA of 2048 bits or more, P-256, P-384, P-521 or EdDSA.")
    return "".join(
        dict.fromkeys(_written(key, serialization.Encoding.PEM).decode() for key in keys)
    )


def fingerprints(keys: str) -> list[str]:
    """The SHA-256 of each key's DER form."""
    written = (_written(key, serialization.Encoding.DER) for key in _from_pem(keys))
    return [hashlib.sha256(each).hexdigest() for each in written]


def signatures_of(card: JsonObject) -> list[JsonObject]:
    listed = card.get("signatures")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def verified(card: JsonObject, keys: str) -> JsonObject:
    """As much of the card as one of the keys has signed. Raises `Unverified`."""
    if not (signatures := signatures_of(card)[:MOST_SIGNATURES]):
        raise Unverified("is not signed")
    pinned = _from_pem(keys)
    for form in canonical_forms(card):
        for payload, signature, key in product(_payloads(form), signatures, pinned):
            if _is_valid(signature, payload, key):
                return form | {"signatures": [signature]}
    raise Unverified("has no signature that a pinned key verifies")


def _payloads(form: JsonObject) -> set[bytes]:
    """By RFC 8785, and as the SDK wrote it before 1.0, with all but ASCII escaped."""
    try:
        canonical = rfc8785.dumps(form)
    except (rfc8785.CanonicalizationError, UnicodeError):
        return set()
    escaped = json.dumps(form, separators=(",", ":"), sort_keys=True).encode()
    return {base64url_encode(each) for each in (canonical, escaped)}


def _is_valid(signature: JsonObject, payload: bytes, key: PublicKeyTypes) -> bool:
    """`jwt.decode` would parse the whole payload at each try, which a large card makes slow."""
    try:
        protected = Fields(signature).require("protected", str).encode()[:_LONGEST_HEADER]
        header = Fields(exactjson.loads(base64url_decode(protected).decode()))
        if "crit" in header or (name := header.text("alg")) not in _algorithms_of(key):
            return False
        proof = base64url_decode(Fields(signature).require("signature", str))
        return jwt.get_algorithm_by_name(name).verify(b"%b.%b" % (protected, payload), key, proof)
    except ValueError:
        return False


def _algorithms_of(key: PublicKeyTypes) -> list[str]:
    """The key decides, so a signature cannot choose `none` or a symmetric one."""
    match key:
        case rsa.RSAPublicKey() if key.key_size >= 2048:
            return ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]
        case ec.EllipticCurvePublicKey() if key.curve.name in _CURVES:
            return [_CURVES[key.curve.name]]
        case ed25519.Ed25519PublicKey() | ed448.Ed448PublicKey():
            return ["EdDSA"]
    return []


def _from_pem(text: str) -> list[PublicKeyTypes]:
    return [serialization.load_pem_public_key(each.encode()) for each in _PEM.findall(text)]


def _from_jwks(text: str) -> list[PublicKeyTypes]:
    value = exactjson.loads(text)
    return list(map(_from_jwk, value.get("keys", [value])))


def _from_jwk(jwk: Json) -> PublicKeyTypes:
    if not isinstance(jwk, dict):
        raise Malformed(_NOT_A_KEY)
    if "d" in jwk:
        raise Malformed(_PRIVATE)
    if jwk.get("kty") == "oct":
        raise Malformed("That is a shared secret, with which anyone could sign. Give a public key.")
    key: PublicKeyTypes = jwt.PyJWK({name: jwk[name] for name in jwk if name != "alg"}).key
    return key


def _written(key: PublicKeyTypes, encoding: serialization.Encoding) -> bytes:
    return key.public_bytes(encoding, serialization.PublicFormat.SubjectPublicKeyInfo)
