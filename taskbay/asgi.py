import os

import django
from channels.routing import ProtocolTypeRouter, URLRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "taskbay.settings")
django.setup(set_prefix=False)

# These need the apps that the line above has loaded.
from channels.auth import AuthMiddlewareStack  # noqa: E402

from console.routing import websocket_urlpatterns  # noqa: E402
from taskbay.handlers import Router  # noqa: E402

application = ProtocolTypeRouter(
    {"http": Router(), "websocket": AuthMiddlewareStack(URLRouter(websocket_urlpatterns))}
)
