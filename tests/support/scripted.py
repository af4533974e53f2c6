"""An HTTP agent that does whatever a test says, including what no real agent should."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CARD_PATH = "/.well-known/agent-card.json"


def task(state="working", task_id="t1", **fields):
    status = {"state": f"TASK_STATE_{state.upper()}"}
    return {"id": task_id, "contextId": f"context-{task_id}", "status": status, **fields}


def status_update(state, text=None, task_id="t1"):
    status = {"state": f"TASK_STATE_{state.upper()}"}
    if text is not None:
        message = {"messageId": f"{state}-{text}", "role": "ROLE_AGENT", "parts": [{"text": text}]}
        status["message"] = message
    ids = {"taskId": task_id, "contextId": f"context-{task_id}"}
    return {"statusUpdate": {**ids, "status": status}}


def chunk(text, task_id="t1", append=True):
    artifact = {"artifactId": "answer", "parts": [{"text": text}]}
    ids = {"taskId": task_id, "contextId": f"context-{task_id}"}
    return {"artifactUpdate": {**ids, "artifact": artifact, "append": append}}


@dataclass
class Call:
    """A request, and the ways to answer it. A script that uses none drops the connection."""

    verb: str
    path: str
    headers: Message
    body: bytes
    _handler: BaseHTTPRequestHandler
    _begun: bool = False

    @property
    def json(self):
        return json.loads(self.body or "{}")

    @property
    def method(self):
        return self.json.get("method")

    def write(self, content, content_type="text/event-stream", status=200, headers=()):
        """Send raw bytes, after the headers if these are the first."""
        if not self._begun:
            self._begun = True
            self._handler.send_response(status)
            for name, value in {"Content-Type": content_type, **dict(headers)}.items():
                self._handler.send_header(name, value)
            self._handler.end_headers()
        self._handler.wfile.write(content)

    def reply(self, value, status=200):
        self.write(json.dumps(value).encode(), "application/json", status)

    def result(self, result):
        self.reply(self._envelope(result=result))

    def error(self, code, message):
        self.reply(self._envelope(error={"code": code, "message": message}))

    def stream(self, *results):
        for result in results:
            self.write(f"data: {json.dumps(self._envelope(result=result))}\n\n".encode())

    def hang(self):
        """Say nothing more until the agent stops."""
        self._handler.server.stopping.wait()

    def trickle(self, piece, content_type="text/event-stream", status=200):
        """Send the same bytes again and again, until the caller leaves or the agent stops."""
        while not self._handler.server.stopping.wait(0.02):
            self.write(piece, content_type, status)

    def trickle_headers(self):
        self._begun = True
        self.write(b"HTTP/1.1 200 OK\r\nX-Wait: ")
        self.trickle(b"z")

    def wait_for_close(self):
        self._handler.rfile.read()

    def _envelope(self, **outcome):
        return {"jsonrpc": "2.0", "id": self.json.get("id"), **outcome}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        agent = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, self.path, self.headers, body, self)
        with suppress(ConnectionError):
            if self.path == agent.card_path:
                call.reply(agent.card)
            else:
                agent.calls.append(call)
                agent.script(call)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class ScriptedAgent(ThreadingHTTPServer):
    """Serves `card` (A2A 1.0, JSON-RPC), and passes every other request to `script`."""

    request_queue_size = 128

    def __init__(self, script=None, *, streaming=True, card_path=CARD_PATH, tls=None, **card):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self._tls = tls
        self.script = script or (lambda call: call.reply({}, 404))
        self.calls = []
        self.stopping = threading.Event()
        self.card_path = card_path
        self.card = {
            "name": "Scripted",
            "description": "Does what the test says.",
            "version": "1",
            "capabilities": {"streaming": streaming},
            "supportedInterfaces": [
                {"url": f"{self.url}/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
            ],
            **card,
        }
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def finish_request(self, request, client_address):
        if not self._tls:
            return super().finish_request(request, client_address)
        with suppress(OSError), self._tls.wrap_socket(request.dup(), server_side=True) as secured:
            return super().finish_request(secured, client_address)
        # Closing with the request unread would reset the connection, and lose the alert.
        with suppress(OSError):
            while request.recv(65536):
                pass

    def stop(self):
        """From now on, connections are refused."""
        self.stopping.set()
        self.shutdown()
        self.server_close()
