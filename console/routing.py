from collections.abc import Callable
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import path

from console.conversation.consumer import TimelineSocket
from console.pulse import PulseSocket


class NoSuchSocket(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


_SOCKETS: dict[str, Callable[..., Any]] = {
    "ws/conversations/<uuid:conversation_id>": TimelineSocket.as_asgi(),
    "ws/tasks/<uuid:task_id>": TimelineSocket.as_asgi(),
    "ws/pulse": PulseSocket.as_asgi(),
    "<path:rest>": NoSuchSocket.as_asgi(),
    "": NoSuchSocket.as_asgi(),
}

websocket_urlpatterns: list[Any] = [path(route, socket) for route, socket in _SOCKETS.items()]
