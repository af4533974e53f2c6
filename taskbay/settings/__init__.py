"""Settings, from the environment.

A `#:` comment describes the variable below it, and `make docs` copies it to docs/configuration.md.
"""

from pathlib import Path
from typing import Any

import django_stubs_ext

from taskbay.protocol.exactjson import MAX_BYTES
from taskbay.settings import environment as env
from taskbay.settings.security import *  # noqa: F403
from taskbay.settings.security import TASKBAY_OIDC_ISSUER, TASKBAY_PUBLIC_URL
from taskbay.settings.stores import *  # noqa: F403
from taskbay.settings.stores import TASKBAY_EMBEDDED

django_stubs_ext.monkeypatch()

# A wheel has templates, static files and docs inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parents[1]
RESOURCE_DIR = _package if (_package / "templates").is_dir() else _package.parent

#: Shows Django's debug pages. They reveal settings, so never turn this on where others can reach
#: the server.
DEBUG = env.flag("DEBUG")
#: How many messages, cancellations and decisions one person may submit in a minute.
TASKBAY_SENDS_PER_MINUTE = env.number("TASKBAY_SENDS_PER_MINUTE", int, 120)
#: How many HTTP requests one agent may make to the webhook in a minute.
TASKBAY_WEBHOOKS_PER_MINUTE = env.number("TASKBAY_WEBHOOKS_PER_MINUTE", int, 30_000)
#: How long a call to an agent may stay silent. Its [first event](a2a.md#errors-and-retries) must
#: come within three times this.
TASKBAY_AGENT_TIMEOUT_SECONDS = env.number("TASKBAY_AGENT_TIMEOUT_SECONDS", float, 120)
#: How often each agent card is read again.
TASKBAY_CARD_REFRESH_SECONDS = env.number("TASKBAY_CARD_REFRESH_SECONDS", float, 300)
#: Hosts that a link in an agent's interface may lead to over plain HTTP. Other links must use
#: HTTPS.
TASKBAY_LINK_HOSTS = env.items("TASKBAY_LINK_HOSTS")
#: The [mail server](channels.md) for notifications, invitations and password resets, such as
#: `mailtos://USER:PASSWORD@smtp.example.com?from=taskbay@example.com`.
TASKBAY_MAIL_URL = env.url("TASKBAY_MAIL_URL", "mailto", "mailtos")
#: Where the [Slack app](slack-setup.md) calls Slack. The app's tokens are sent there.
TASKBAY_SLACK_API_URL = env.url(
    "TASKBAY_SLACK_API_URL", "https", "http", default="https://slack.com/api/"
)
#: After a notification goes to an email address or a channel, further ones are
#: [collected](channels.md#change-how-bursts-are-gathered) for this long and sent together.
TASKBAY_GATHER_SECONDS = env.number("TASKBAY_GATHER_SECONDS", float, 30)
#: Serves agents to [AG-UI clients](ag-ui.md).
A2A_AGUI_ENABLED = env.flag("A2A_AGUI_ENABLED")
#: How long an AG-UI client's run stays open.
TASKBAY_AGUI_RUN_SECONDS = env.number("TASKBAY_AGUI_RUN_SECONDS", float, 50)

# The application

INSTALLED_APPS = [
    "taskbay",
    "artifacts",
    "taskbay.audit",
    "taskbay.accounts",
    "taskbay.agents",
    "taskbay.tasks",
    "taskbay.approvals",
    "taskbay.inbox",
    "taskbay.search",
    "taskbay.notifications",
    "taskbay.slack",
    "taskbay.outgoing",
    "taskbay.operations",
    "taskbay.demo",
    "console",
    "taskbay.accounts.apps.LockoutsConfig",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "django_htmx",
    "lucide",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "taskbay.operations.middleware.ProxyMiddleware",
    "taskbay.operations.middleware.RequestLogMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]

if TASKBAY_OIDC_ISSUER:
    INSTALLED_APPS += [
        "allauth.socialaccount",
        "allauth.socialaccount.providers.openid_connect",
        "taskbay.sso",
    ]

ROOT_URLCONF = "taskbay.urls"
ASGI_APPLICATION = "taskbay.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [RESOURCE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "console.context.frame",
            ],
            "libraries": {"asking": "console.templatetags.prompts"},  # Its released name.
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [RESOURCE_DIR / "static"]
SERVESTATIC_USE_FINDERS = True

DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_BYTES

# Logs

_usual_format = "text" if TASKBAY_EMBEDDED and not TASKBAY_PUBLIC_URL else "json"
#: The format of [the logs](monitoring.md#logs). Default: `text` when embedded with no public URL,
#: otherwise `json`.
_log_format = env.choice("TASKBAY_LOG_FORMAT", "json", "text", default=_usual_format)
#: Logs a line for each HTTP request.
TASKBAY_LOG_REQUESTS = env.flag("TASKBAY_LOG_REQUESTS")

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"},
        "json": {"()": "taskbay.operations.logs.DiscreetJsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "taskbay.audit": {"level": "INFO"},
        "taskbay.requests": {"level": "INFO"},
        "httpx": {"level": "WARNING"},  # Below that it logs whole URLs, which may hold tokens.
    },
}
