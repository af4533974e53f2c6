"""A view that inserts a row, updates one and broadcasts; and a socket that hears it."""

import json
from typing import Any

from asgiref.sync import async_to_sync
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import channel_layers
from channels.routing import ProtocolTypeRouter
from django.apps import apps
from django.core.asgi import get_asgi_application
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt
def receive(request: HttpRequest) -> JsonResponse:
    body = request.body.decode()
    name = json.loads(body)["artifactUpdate"]["taskId"]
    rows, counters = (apps.get_model("floor", model).objects for model in ("Row", "Counter"))
    with transaction.atomic():
        rows.create(body=body)
        if not counters.filter(name=name).update(count=F("count") + 1):
            counters.create(name=name)
    async_to_sync(channel_layers["default"].group_send)("viewers", {"type": "show", "body": body})
    return JsonResponse({"ok": True})


class Viewer(AsyncWebsocketConsumer):
    groups = ["viewers"]

    async def show(self, message: dict[str, Any]) -> None:
        await self.send(message["body"])


urlpatterns = [path("hook", receive)]
application = ProtocolTypeRouter({"http": get_asgi_application(), "websocket": Viewer.as_asgi()})
