from django.contrib import admin
from django.urls import include, path

from taskbay.mcp import views as mcp

handler400 = "taskbay.web.errors.bad_request"
handler500 = "taskbay.web.errors.server_error"

urlpatterns = [
    path("api/", include("agui.urls")),
    # This answers every path under /api, so routes of other apps there must come before it.
    path("api/", include("taskbay.api.urls")),
    path("mcp", mcp.endpoint, name="mcp"),
    # Before the admin, whose sign-in page it replaces.
    path("", include("console.urls")),
    path("", include("taskbay.operations.urls")),
    path("admin/", admin.site.urls),
]
