"""An agent's private CA, and the client certificate that Taskbay shows it."""

import ssl
from dataclasses import dataclass
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from django.utils import timezone

from taskbay.agents.encryption import cipher
from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import one_line
from taskbay.protocol.tls import Tls, context_for

COLUMNS = ("ca_certificates", "client_certificate", "encrypted_client_key")
MAX_PEM_LENGTH = 32_000

_NOTICE = timedelta(days=14)
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True, slots=True)
class Summary:
    subject: str
    expires_at: datetime


def set_ca(agent: Agent, pem: str) -> None:
    """Put it on an agent, without saving that. An empty one removes it. Raises `Invalid`."""
    if "PRIVATE KEY" in pem:
        raise Invalid("That contains a private key. Give only the CA's certificate.")
    certificates = _read(pem, "The CA's certificate") if pem.strip() else []
    if certificates:  # A bundle may still hold a CA that has been replaced.
        _check_dates(max(certificates, key=lambda each: each.not_valid_after_utc))
    agent.ca_certificates = _checked(Tls(ca=_written(certificates))).ca


def set_client_certificate(agent: Agent, pem: str, key_pem: str) -> None:
    """Likewise. Intermediate certificates follow the client's own."""
    if not (pem.strip() or key_pem.strip()):
        agent.client_certificate = agent.encrypted_client_key = ""
        return
    if not (pem.strip() and key_pem.strip()):
        raise Invalid("Give the client certificate and its private key together.")
    chain, key = _read(pem, "The client certificate"), _read_key(key_pem)
    if key.public_key() != chain[0].public_key():
        raise Invalid(
            f"The private key does not belong to the certificate of {_summary(chain[0]).subject}."
            " In a chain, the client's own certificate comes first."
        )
    _check_dates(chain[0])
    plain = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    tls = _checked(Tls(certificate=_written(chain), key=plain.decode()))
    agent.client_certificate = tls.certificate
    agent.encrypted_client_key = cipher().encrypt(plain).decode()


def summaries(stored: str) -> list[Summary]:
    return list(map(_summary, x509.load_pem_x509_certificates(stored.encode()))) if stored else []


def client_summary(agent: Agent) -> Summary | None:
    return next(iter(summaries(agent.client_certificate)), None)


def audit_detail(agent: Agent) -> JsonObject:
    client = client_summary(agent)
    trusted = [each.subject for each in summaries(agent.ca_certificates)]
    return {"ca": trusted, "client": client and client.subject}


def problems_of(agent: Agent) -> list[str]:
    problems, now = [], timezone.now()
    last_ca = max(summaries(agent.ca_certificates), key=lambda each: each.expires_at, default=None)
    for noun, summary in ("client", client_summary(agent)), ("CA's", last_ca):
        if summary and summary.expires_at < now + _NOTICE:
            verb = "expired" if summary.expires_at < now else "expires"
            problems.append(
                f"The {noun} certificate {verb} on {summary.expires_at:%Y-%m-%d}. Replace it."
            )
    if (agent.ca_certificates or agent.client_certificate) and agent.origin.startswith("http:"):
        problems.append("Messages are sent without the certificates: the agent is not on HTTPS.")
    return problems


def _read(pem: str, noun: str) -> list[x509.Certificate]:
    try:
        certificates = x509.load_pem_x509_certificates(pem.encode())
        for each in certificates:  # These are parsed only when they are asked for.
            _summary(each), each.public_key()
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion):
        raise Invalid(
            f"{noun} is not in PEM. Give all of it, from -----BEGIN CERTIFICATE----- on."
        ) from None
    return certificates


def _read_key(pem: str) -> PrivateKeyTypes:
    try:
        return serialization.load_pem_private_key(pem.encode(), None)
    except TypeError:
        raise Invalid(
            "The private key has a passphrase. Remove it with `openssl pkey -in KEY`:"
            " Taskbay encrypts the key itself."
        ) from None
    except (ValueError, UnsupportedAlgorithm):
        raise Invalid(
            "The private key is not in PEM. Give all of it, from -----BEGIN PRIVATE KEY----- on."
        ) from None


def _check_dates(certificate: x509.Certificate) -> None:
    subject, now = _summary(certificate).subject, timezone.now()
    if (end := certificate.not_valid_after_utc) < now:
        raise Invalid(
            f"The certificate of {subject} expired on {end:%Y-%m-%d}. Give a current one."
        )
    if (start := certificate.not_valid_before_utc) > now:
        raise Invalid(
            f"The certificate of {subject} is not valid until {start:%Y-%m-%d %H:%M} UTC."
        )


def _checked(tls: Tls) -> Tls:
    """OpenSSL has demands of its own, such as the length of a key."""
    try:
        context_for(tls)
    except ssl.SSLError as error:
        reason = (error.reason or "unknown").replace("_", " ").lower()
        raise Invalid(f"OpenSSL cannot use that certificate: {reason}.") from None
    return tls


def _summary(certificate: x509.Certificate) -> Summary:
    subject = one_line(certificate.subject.rfc4514_string(), 200) or "an unnamed subject"
    return Summary(subject, certificate.not_valid_after_utc)


def _written(certificates: list[x509.Certificate]) -> str:
    return "".join(each.public_bytes(_PEM).decode() for each in certificates)
