import asyncio
import datetime
import socket
import ssl
import struct

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from taskbay.protocol import connection, transport

HEAD = b"HTTP/1.1 200 OK\r\n"
LARGE = bytes(range(256)) * 8192


@pytest.fixture
def tls(tmp_path):
    """A server's context, with a certificate for localhost that signs itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Test"), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (tmp_path / "pem").write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "pem")
    return context


@pytest.fixture
def trusted(tls, tmp_path, monkeypatch):
    store = ssl.create_default_context(cafile=tmp_path / "pem")
    monkeypatch.setattr(connection, "_trust_store", lambda: store)
    return tls


def call(answer, body=b"", *, tls=None, host="localhost", timeout=30):
    """Post to a server that reads the body, writes what `answer` makes of it, and closes."""

    async def serve(reader, writer):
        try:
            await reader.readuntil(b"\r\n\r\n")
            if written := answer(await reader.readexactly(len(body))):
                writer.write(written)
            else:
                await reader.read()
        finally:
            writer.close()

    async def post():
        async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
            url = f"http{'s' if tls else ''}://{host}:{server.sockets[0].getsockname()[1]}"
            options = {"credentials": transport.Credentials(), "timeout": timeout, "headers": {}}
            async with transport.request("POST", url, body=body, **options) as response:
                return await transport.read_body(response, len(LARGE))

    return asyncio.run(post())


@pytest.mark.parametrize("is_secure", [False, True])
def test_large_bodies_pass_both_ways(trusted, is_secure):
    assert (
        call(lambda body: HEAD + b"\r\n" + body, LARGE, tls=trusted if is_secure else None) == LARGE
    )


def test_a_certificate_from_a_stranger_is_refused(tls):
    with pytest.raises(transport.Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
        call(lambda _: HEAD + b"\r\n", tls=tls)


def test_a_certificate_for_another_host_is_refused(trusted):
    with pytest.raises(transport.Unreachable, match="mismatch"):
        call(lambda _: HEAD + b"\r\n", tls=trusted, host="127.0.0.1")


def test_an_interim_answer_is_passed_over():
    assert call(lambda _: b"HTTP/1.1 103 Early Hints\r\n\r\n" + HEAD + b"\r\nHi") == b"Hi"


@pytest.mark.parametrize(
    "answer",
    [
        b"Not HTTP\r\n\r\n",
        HEAD,
        HEAD + b"Content-Length: 3\r\n\r\nHi",
        HEAD + b"Transfer-Encoding: chunked\r\n\r\n2\r\nHi\r\n",
    ],
)
def test_an_answer_that_is_cut_off_is_none(answer):
    with pytest.raises(transport.Unanswered, match="broke off"):
        call(lambda _: answer)


def test_silence_is_given_up_on():
    with pytest.raises(transport.Unanswered, match="said nothing"):
        call(lambda _: b"", timeout=0.05)


def test_what_arrived_before_a_reset_is_read():
    async def read():
        was_begun, was_reset = asyncio.Event(), asyncio.Event()

        async def serve(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n")
            await was_begun.wait()
            writer.write(b"whole")
            abruptly = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(*abruptly)
            writer.close()
            await asyncio.sleep(0.1)
            was_reset.set()

        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            options = {"credentials": transport.Credentials(), "timeout": 30, "headers": {}}
            async with transport.request("GET", url, **options) as response:
                was_begun.set()
                await was_reset.wait()
                return await transport.read_body(response, 100)

    assert asyncio.run(read()) == b"whole"
