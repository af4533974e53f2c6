from django.urls import include, path
from django.views.generic import RedirectView

from console.common.health import healthz

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="inbox"), name="home"),
    path("healthz", healthz, name="healthz"),
    path("", include("console.accounts.urls")),
    path("", include("console.agent_forms.urls")),
    path("", include("console.agents.urls")),
    path("", include("console.approvals.urls")),
    path("", include("console.audit.urls")),
    path("", include("console.conversations.urls")),
    path("", include("console.help.urls")),
    path("", include("console.inbox.urls")),
    path("", include("console.insights.urls")),
    path("", include("console.notifications.urls")),
    path("", include("console.outgoing.urls")),
    path("", include("console.people.urls")),
    path("", include("console.rendering.urls")),
    path("", include("console.search.urls")),
    path("", include("console.slack.urls")),
    path("", include("console.surfaces.urls")),
]
