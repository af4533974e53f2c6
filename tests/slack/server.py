"""A stand-in for Slack on loopback: its Web API, Socket Mode, and the limits that it documents."""

import itertools
import json
import re
import threading
import time
import uuid
from collections import defaultdict, deque
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.slack.presses import APP_TOKEN, BOT_TOKEN, CHANNEL, TEAM, nodes
from tests.support.waiting import wait_for

SECONDS_TO_ANSWER = 3
MOST_SOCKETS = 10


class Refused(Exception):
    pass


def check_blocks(blocks, most):
    def require(condition):
        if not condition:
            raise Refused("invalid_blocks")

    require(len(blocks) <= most)
    for node in nodes(blocks):
        match node.get("type"):
            case "text" | "plain_text" | "mrkdwn":
                require(1 <= len(node["text"]) <= 3000)
                require(not re.search("[\ud800-\udfff]", node["text"]))
            case "button":
                require(node["text"]["type"] == "plain_text" and len(node["text"]["text"]) <= 75)
                require(len(node["value"]) <= 2000 and len(node["action_id"]) <= 255)
            case "actions":
                ids = [each["action_id"] for each in node["elements"]]
                require(1 <= len(ids) <= 25 and len(set(ids)) == len(ids))
            case "plain_text_input":
                require(node["max_length"] <= 3000)


class Api(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        status, answer = self.server.slack.answer(self.path[5:], token, json.loads(body or "{}"))
        if status:
            data = answer.encode() if isinstance(answer, str) else json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            if status == 429:
                self.send_header("Retry-After", str(self.server.slack.retry_after))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class Slack(ExitStack):
    """`faults[method]` lists what its next calls meet: a status, an error, or a function to run.

    The status 0 closes the connection without an answer.
    """

    def __init__(self):
        super().__init__()
        self.team, self.channels = TEAM, {CHANNEL}
        self.post_seconds, self.retry_after, self.most_json = 1, 1, 13_000
        self.faults = defaultdict(deque)
        self.calls, self.refusals, self.messages, self.whispers, self.views = [], [], {}, [], []
        self.sockets, self.acknowledgements = [], {}
        self._tickets, self._triggers, self._posted_at = set(), {}, {}
        self._numbers = itertools.count(1)
        web = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Api))
        web.slack, self.url = self, f"http://127.0.0.1:{web.server_port}/api/"
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        self.callback(web.shutdown)
        self._socket_server = None

    @property
    def last(self):
        return list(self.messages.values())[-1]

    def answer(self, method, token, arguments):
        self.calls.append((method, arguments))
        fault = self.faults[method].popleft() if self.faults[method] else None
        if isinstance(fault, int):
            return fault, {"ok": False, "error": "ratelimited"} if fault == 429 else "<html>"
        try:
            if isinstance(fault, str):
                raise Refused(fault)
            if fault:
                fault()
            if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
                raise Refused("invalid_auth")
            return 200, {"ok": True} | (getattr(self, method.replace(".", "_"))(**arguments) or {})
        except Refused as error:
            self.refusals.append(code := str(error))
            return 429 if code == "ratelimited" else 200, {"ok": False, "error": code}

    # The Web API

    def auth_test(self):
        return {"team": "Acme", "team_id": self.team, "user_id": "UBOT", "bot_id": "B1"}

    def apps_connections_open(self):
        if not self._socket_server:
            self._socket_server = serve(self._talk, "127.0.0.1", 0, close_timeout=0.1)
            threading.Thread(target=self._socket_server.serve_forever, daemon=True).start()
            self.callback(self._socket_server.shutdown)
        self._tickets.add(path := f"/link/?ticket={uuid.uuid4()}")
        return {"url": f"ws://127.0.0.1:{self._socket_server.socket.getsockname()[1]}{path}"}

    def chat_postMessage(self, **message):
        self._check(**message)
        if time.monotonic() < self._posted_at.get(message["channel"], 0) + self.post_seconds:
            raise Refused("ratelimited")
        self._posted_at[message["channel"]] = time.monotonic()
        ts = f"1700000000.{next(self._numbers):06}"
        self.messages[ts] = message | {"ts": ts}
        return {"channel": message["channel"], "ts": ts}

    def chat_update(self, **message):
        self._check(**message)
        self.messages[message["ts"]] = self._find(message["channel"], message["ts"]) | message

    def chat_delete(self, channel, ts):
        self._find(channel, ts)
        del self.messages[ts]

    def chat_postEphemeral(self, **message):
        self._check(**message)
        self.whispers.append(message)

    def views_open(self, trigger_id, view):
        if time.monotonic() > self._triggers.pop(trigger_id, 0):
            raise Refused("expired_trigger_id")
        check_blocks(view["blocks"], 100)
        labels = (view[name]["text"] for name in ("title", "submit", "close"))
        if max(map(len, labels)) > 24 or len(view["private_metadata"]) > 3000:
            raise Refused("invalid_arguments")
        self.views.append(view)

    def _check(self, channel, text, blocks=(), **_):
        if channel not in self.channels:
            raise Refused("not_in_channel")
        if len(text) > 4000:
            raise Refused("msg_too_long")
        check_blocks(list(blocks), 50)
        if len(json.dumps(blocks)) > self.most_json:
            raise Refused("msg_blocks_too_long")

    def _find(self, channel, ts):
        if self.messages.get(ts, {}).get("channel") != channel:
            raise Refused("message_not_found")
        return self.messages[ts]

    # Socket Mode

    def deliver(self, kind, payload, socket=-1):
        """Send an envelope, and return the payload of its acknowledgement."""
        envelope = {"envelope_id": str(uuid.uuid4()), "type": kind, "payload": payload}
        self._triggers[payload.get("trigger_id")] = time.monotonic() + SECONDS_TO_ANSWER
        self.sockets[socket].send(json.dumps(envelope | {"accepts_response_payload": True}))
        return wait_for(lambda: self.acknowledgements.get(envelope["envelope_id"])).get("payload")

    def ask_to_refresh(self):
        """Slack stops using a socket some seconds after this."""
        old = self.sockets.pop()
        old.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))

    def _talk(self, socket):
        self._tickets.remove(socket.request.path)
        if len(self.sockets) >= MOST_SOCKETS:
            socket.send(json.dumps({"type": "disconnect", "reason": "too_many_websockets"}))
            return
        socket.send(json.dumps({"type": "hello", "num_connections": len(self.sockets) + 1}))
        self.sockets.append(socket)
        with suppress(ConnectionClosed):
            for received in map(json.loads, socket):
                self.acknowledgements[received["envelope_id"]] = received
        with suppress(ValueError):
            self.sockets.remove(socket)
