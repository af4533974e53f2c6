from tests.support.server import Store

# In a process of its own, since importing Daphne installs its reactor.
SEND_WHILE_CLOSING = """
import asyncio, socket
from taskbay.server.web import WebServer
from daphne.ws_protocol import WebSocketProtocol

server, protocol = WebServer(socket.socket()), WebSocketProtocol()
protocol.state, protocol.client_addr = protocol.STATE_CLOSING, None
server.connections = {protocol: {}}
asyncio.run(server.handle_reply(protocol, {"type": "websocket.send", "text": "Late"}))
print("dropped")
"""


def test_a_frame_for_a_socket_that_is_closing_is_dropped(tmp_path, subprocesses):
    with Store(tmp_path) as store:
        assert store.python(SEND_WHILE_CLOSING) == "dropped"
