"""An agent's own TLS settings, and what a failed handshake means. Hostnames are always checked."""

import functools
import secrets
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives import serialization

_MOST_CONTEXTS = 128

_UNKNOWN_CA = (
    "is not signed by a CA that Taskbay trusts for it. If a private CA issued it, give that CA's"
    " certificate in the agent's trust settings, and have the server send any intermediate ones."
)
_OTHER_HOST = "is for another host. Use a name that it lists, or have it issued for this one."
# By OpenSSL's X509_V_ERR codes.
_DISTRUST = {
    9: "is not valid yet. Check the clocks of both machines.",
    10: "has expired, or its CA's has. Renew it.",
    **dict.fromkeys((2, 18, 19, 20, 21), _UNKNOWN_CA),
    **dict.fromkeys((62, 64), _OTHER_HOST),
}
_CERTIFICATE_ALERTS = ("CERTIFICATE", "UNKNOWN_CA", "ACCESS_DENIED")


@dataclass(frozen=True, slots=True)
class Tls:
    """All in PEM. A private CA takes the place of the system's, unless it is `beside_system`."""

    ca: str = ""
    certificate: str = ""
    key: str = field(default="", repr=False)
    beside_system: bool = False


@functools.lru_cache(_MOST_CONTEXTS)
def context_for(tls: Tls) -> ssl.SSLContext:
    """Cached by the settings themselves, so a change needs no restart. Raises `ssl.SSLError`."""
    context = ssl.create_default_context(cadata=tls.ca or None)
    if tls.ca:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # It need not be a root.
        if tls.beside_system:
            context.load_default_certs()
    if tls.certificate:
        _load_client_certificate(context, tls)
    return context


def _load_client_certificate(context: ssl.SSLContext, tls: Tls) -> None:
    """`ssl` reads a key only from a file, so that gets it under a passphrase that nobody keeps."""
    passphrase = secrets.token_hex(32).encode()
    sealed = serialization.load_pem_private_key(tls.key.encode(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(passphrase),
    )
    with TemporaryDirectory() as folder:
        chain = Path(folder, "chain.pem")
        chain.write_bytes(tls.certificate.encode() + sealed)
        context.load_cert_chain(chain, password=passphrase)


def certificate_problem(error: BaseException | None, origin: str, tls: Tls | None) -> str:
    """The cause and its remedy, if either side has refused the other's certificate."""
    if isinstance(error, ssl.SSLCertVerificationError):
        why = _DISTRUST.get(error.verify_code, "was refused. Have it issued again.")
        return f"The certificate of {origin} {why} ({error.reason}: {error.verify_message})"
    reason = getattr(error, "reason", None) if isinstance(error, ssl.SSLError) else None
    _, _, alert = (reason or "").partition("_ALERT_")
    if any(word in alert for word in _CERTIFICATE_ALERTS):
        if not (tls and tls.certificate):
            return (
                f"{origin} requires a client certificate. Give one in the agent's trust settings."
            )
        return (
            f"{origin} refused the client certificate ({alert.replace('_', ' ').lower()})."
            " Give a current one from a CA that it trusts."
        )
    if alert == "HANDSHAKE_FAILURE":  # Before TLS 1.3, a missing certificate has no alert.
        return (
            f"{origin} refused the TLS handshake. If it requires a client certificate,"
            " give one in the agent's trust settings."
        )
    return ""
