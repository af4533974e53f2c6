"""Any a2a-sdk executor, served from a thread of the test."""

import socket
from contextlib import ExitStack

from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.applications import Starlette

from taskbay.demo.agent_server import serving


class _Recording(AgentExecutor):
    def __init__(self, executor, messages):
        self._executor, self._messages = executor, messages

    async def execute(self, context, event_queue):
        self._messages.append(MessageToDict(context.message))
        await self._executor.execute(context, event_queue)

    async def cancel(self, context, event_queue):
        await self._executor.cancel(context, event_queue)


class SdkAgent(ExitStack):
    """Offers one dialect. `messages` holds what it was sent, as A2A 1.0 JSON.

    `extended` has the fields in which its extended card differs, and `sign` is given each card.
    """

    def __init__(
        self,
        executor,
        *,
        version="1.0",
        binding="JSONRPC",
        streaming=True,
        extended=None,
        sign=lambda card: card,
        **fields,
    ):
        super().__init__()
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.messages = []
        endpoint = self.url + ("/rpc" if binding == "JSONRPC" else "/rest")
        described = {
            "name": "SDK agent",
            "description": "Runs the test's executor.",
            "version": "1",
            "capabilities": {"streaming": streaming},
            "supportedInterfaces": [
                {"url": endpoint, "protocolBinding": binding, "protocolVersion": version}
            ],
        }
        card = sign(ParseDict(described | fields, AgentCard()))
        fuller = extended and sign(ParseDict(described | fields | extended, AgentCard()))
        handler = DefaultRequestHandler(
            agent_executor=_Recording(executor, self.messages),
            task_store=InMemoryTaskStore(),
            agent_card=card,
            extended_agent_card=fuller,
        )
        compat = version == "0.3"
        routes = [
            *create_agent_card_routes(card),
            *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=compat),
            *create_rest_routes(handler, enable_v0_3_compat=compat, path_prefix="/rest"),
        ]
        self.enter_context(serving(Starlette(routes=routes), listener))
