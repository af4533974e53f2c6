"""A CA of the test's own, and what it issues."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))


def private_pem(key, passphrase=None):
    sealing = serialization.BestAvailableEncryption(passphrase) if passphrase else None
    form = serialization.PrivateFormat.PKCS8
    return key.private_bytes(PEM, form, sealing or serialization.NoEncryption()).decode()


def public_pem(key):
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(PEM, form).decode()


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


@dataclass
class Issued:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def pem(self):
        return self.certificate.public_bytes(PEM).decode()

    @property
    def as_client(self):
        return {"clientCertificate": self.pem, "clientKey": private_pem(self.key)}


def issue(name, ca=None, *, days=90, host=LOOPBACK):
    """Without `ca`, it is one itself."""
    key, now, subject = new_key(), datetime.now(UTC), x509.Name.from_rfc4514_string(f"CN={name}")
    issuer, signer = (ca.certificate.subject, ca.key) if ca else (subject, key)
    dates = now - timedelta(days=10), now + timedelta(days=days)
    draft = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), *dates
    )
    for extension, critical in (
        (x509.BasicConstraints(not ca, None), True),
        (x509.KeyUsage(True, *[False] * 4, not ca, *[False] * 3), True),
        (x509.SubjectAlternativeName([host]), False),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
    ):
        draft = draft.add_extension(extension, critical)
    return Issued(draft.sign(signer, hashes.SHA256()), key)


def server_context(own, folder, *, clients=None):
    """With `clients`, it requires a certificate from that CA."""
    (chain := folder / "server.pem").write_text(own.pem + private_pem(own.key))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(chain)
    if clients:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=clients.pem)
    return context
