from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from taskbay.operations import views

urlpatterns: list[URLPattern | URLResolver] = [path("metrics", views.metrics, name="metrics")]

if settings.TASKBAY_OIDC_ISSUER:
    urlpatterns.append(path("sso/", include("taskbay.sso.urls")))
