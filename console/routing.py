from collections.abc import Callable
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import path

from console.conversations.timeline_socket import TimelineSocket
from console.inbox.counts_socket import CountsSocket


class NoSuchSocket(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


_SOCKETS: dict[str, Callable[..., Any]] = {
    "ws/conversations/<uuid:conversation_id>": TimelineSocket.as_asgi(),
    "ws/tasks/<uuid:task_id>": TimelineSocket.as_asgi(),
    "ws/pulse": CountsSocket.as_asgi(),
    "<path:rest>": NoSuchSocket.as_asgi(),
    "": NoSuchSocket.as_asgi(),
}

websocket_urlpatterns: list[Any] = [path(route, socket) for route, socket in _SOCKETS.items()]
