"""A view that stores and broadcasts, a socket that hears it, and a signed-in page of 50 rows."""

import json
from datetime import timedelta
from typing import Any

from asgiref.sync import async_to_sync
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import channel_layers
from channels.routing import ProtocolTypeRouter
from django.apps import apps
from django.contrib.auth import get_user_model, login
from django.contrib.auth.decorators import login_required
from django.core.asgi import get_asgi_application
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone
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
    """The first hears for all. With a channel for each, a hundred viewers would fall behind."""

    everyone: list["Viewer"] = []

    async def connect(self) -> None:
        if not self.everyone:
            await self.channel_layer.group_add("viewers", self.channel_name)
        self.everyone.append(self)
        await self.accept()

    async def disconnect(self, code: int) -> None:
        self.everyone.remove(self)
        await self.channel_layer.group_discard("viewers", self.channel_name)

    async def show(self, message: dict[str, Any]) -> None:
        for viewer in self.everyone:
            await viewer.send(message["body"])


@login_required
def tickets(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    newest = apps.get_model("floor", "Ticket").objects.order_by("-created_at")[:50]
    return render(request, "tickets.html", {"tickets": newest})


@csrf_exempt
def begin(request: HttpRequest) -> HttpResponse:
    """Fill the table, and sign the caller in."""
    ticket, now = apps.get_model("floor", "Ticket"), timezone.now()
    ticket.objects.bulk_create(
        ticket(title=f"Ticket {n}", owner="Someone", state="Open", created_at=now - timedelta(n))
        for n in range(1000)
    )
    login(request, get_user_model().objects.create(username="someone"))
    return HttpResponse()


urlpatterns = [
    path("hook", receive),
    path("begin", begin),
    path("tickets", tickets),
    path("tickets/<int:pk>", tickets, name="ticket"),
]
application = ProtocolTypeRouter({"http": get_asgi_application(), "websocket": Viewer.as_asgi()})
