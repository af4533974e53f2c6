from django.contrib import admin
from django.urls import include, path

from taskbay.mcp import views as mcp
from taskbay.web import jwks

handler400 = "taskbay.web.errors.bad_request"
handler500 = "taskbay.web.errors.server_error"

urlpatterns = [
    path("api/", include("agui.urls")),
    # This answers every path under /api, so routes of other apps there must come before it.
    path("api/", include("taskbay.api.urls")),
    path("mcp", mcp.endpoint, name="mcp"),
    path("mcp/", mcp.endpoint),  # Many servers end theirs so, and not every client follows a 307.
    path(".well-known/jwks.json", jwks.key_set, name="jwks"),
    # Before the admin, whose sign-in page it replaces.
    path("", include("console.urls")),
    path("", include("taskbay.operations.urls")),
    path("admin/", admin.site.urls),
]
