"""Stand-ins for a chat service and a mail server, on loopback."""

import email
import email.policy
import json
import threading
from base64 import b64decode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(body | {"path": self.path})
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


class GuardedSmtp(StreamRequestHandler):
    """Takes mail only after STARTTLS, and then the password."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            self.server.in_clear.append(line.split()[0].upper())
            if line.upper().startswith(b"STARTTLS"):
                self.wfile.write(b"220 go on\r\n")
                with suppress(OSError):
                    secured = self.server.tls.wrap_socket(self.request, server_side=True)
                    with secured, secured.makefile("rwb", 0) as self.rfile:
                        self.wfile = self.rfile
                        self.sign_in()
                return
            self.wfile.write(b"250-ready\r\n250 STARTTLS\r\n")

    def sign_in(self):
        for line in self.rfile:
            match line.split():
                case [b"ehlo" | b"EHLO", _]:
                    self.wfile.write(b"250-ready\r\n250 AUTH PLAIN\r\n")
                case [b"AUTH", b"PLAIN", given] if b64decode(given) == self.server.credentials:
                    self.wfile.write(b"235 welcome\r\n")
                    return Smtp.take_mail(self)
                case _:
                    self.wfile.write(b"535 no\r\n")
        return None

    def finish(self):
        pass


class Smtp(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        self.take_mail()

    def take_mail(self):
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                message = email.message_from_bytes(data, policy=email.policy.default)
                self.server.received.append(message)
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


def serve(cleanup, server):
    server.received, server.status = [], 200
    server.address = f"127.0.0.1:{server.server_address[1]}"
    cleanup.enter_context(server)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    cleanup.callback(server.shutdown)
    return server


@pytest.fixture
def hook(cleanup, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return serve(cleanup, ThreadingHTTPServer(("127.0.0.1", 0), Hook))


@pytest.fixture
def mail_server(cleanup):
    return serve(cleanup, ThreadingTCPServer(("127.0.0.1", 0), Smtp))
