"""A bare consumer. It sends the agent what its socket says, and forwards the answer's text."""

import asyncio
import json
import ssl

import httpx
from channels.generic.websocket import AsyncWebsocketConsumer
from httpx_sse import aconnect_sse

_TRUST = ssl.create_default_context()


class Forwarder(AsyncWebsocketConsumer):
    channel_layer_alias = ""

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        self._reading = asyncio.create_task(self._forward(**json.loads(text_data or "")))

    async def _forward(self, url: str, text: str) -> None:
        call = {"id": "1", "params": {"message": {"parts": [{"text": text}]}}}
        async with (
            httpx.AsyncClient(verify=_TRUST, trust_env=False) as client,
            aconnect_sse(client, "POST", url, json=call) as source,
        ):
            async for event in source.aiter_sse():
                if update := event.json()["result"].get("artifactUpdate"):
                    await self.send(update["artifact"]["parts"][0]["text"])


application = Forwarder.as_asgi()
