"""The symmetric scheme of Standard Webhooks."""

import hmac
import time
from base64 import b64decode, b64encode
from collections.abc import Sequence
from secrets import token_bytes

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + b64encode(token_bytes(32)).decode()


def signed_headers(message_id: str, body: bytes, secrets: Sequence[str]) -> dict[str, str]:
    """For an attempt that leaves now, with one signature for each secret."""
    timestamp = str(int(time.time()))
    content = f"{message_id}.{timestamp}.".encode() + body
    keys = (b64decode(secret.removeprefix(_PREFIX)) for secret in secrets)
    digests = (b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{digest}" for digest in digests),
    }
