import os

import django
from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "taskbay.settings")
django.setup(set_prefix=False)

# These need the apps that the line above has loaded.
from console.routing import websocket_urlpatterns  # noqa: E402
from taskbay.handlers import Router  # noqa: E402

application = ProtocolTypeRouter(
    {"http": Router(), "websocket": CookieMiddleware(URLRouter(websocket_urlpatterns))}
)
