"""One Socket Mode connection. Only a relay that has an app to listen for imports this."""

import logging
from collections.abc import Callable

from django.db import connections
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from taskbay.slack import api, interactions
from taskbay.slack.models import Installation

logger = logging.getLogger(__name__)


class Socket(SocketModeClient):
    """It never connects again by itself, but says that it `is_spent` and calls `on_end`.

    The SDK's own way has no backoff, and reads nothing while it closes the old connection.
    """

    def __init__(self, app: Installation, on_end: Callable[[], object]) -> None:
        """Raises `Failure`."""
        token = api.decrypted(app.encrypted_app_token)
        url = api.call(token, "apps.connections.open")["url"]
        super().__init__(
            token,
            web_client=api.web_client(),
            # The SDK notices a connection that was cut only after five pings have failed.
            ping_interval=2,
            # A press comes with its whole message, and the SDK recurses for each buffer of that.
            receive_buffer_size=65_536,
        )
        self.wss_uri, self.proxy = url, self.web_client.proxy
        self._on_end, self._has_ended = on_end, False
        self.socket_mode_request_listeners.append(_receive)
        self.connect()
        if not self.is_connected():
            self.close()
            raise api.Failure("unreachable")

    @property
    def is_spent(self) -> bool:
        return self._has_ended or not self.is_connected()

    def connect_to_new_endpoint(self, force: bool = False) -> None:
        if not (self._has_ended or self.closed):
            self._has_ended = True
            self._on_end()


def _receive(socket: BaseSocketModeClient, request: SocketModeRequest) -> None:
    """An act is stored before it is acknowledged, so Slack warns the person of one that was not.

    Calls to Slack come after that, since the acknowledgement has only three seconds.
    """
    try:
        if not (app := Installation.objects.first()):
            return
        response = interactions.respond(app, request.type, request.payload)
    finally:
        connections.close_all()
    acknowledgement = SocketModeResponse(request.envelope_id, response.acknowledgement)
    socket.send_socket_mode_response(acknowledgement)
    if response.method:
        try:
            api.call(api.decrypted(app.encrypted_bot_token), response.method, **response.arguments)
        except api.Failure as failure:
            logger.warning("A press in Slack got no %s: %s", response.method, failure)
