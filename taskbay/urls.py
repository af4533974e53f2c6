from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    # This answers every path under /api, so routes of other apps there must come before it.
    path("api/", include("taskbay.api.urls")),
    path("admin/", admin.site.urls),
    path("", include("console.urls")),
]
