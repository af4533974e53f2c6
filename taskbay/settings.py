"""Settings, from the environment. docs/configuration.md describes each variable."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from taskbay.datadir import configured_directory, stored_secret_key
from taskbay.protocol.exactjson import MAX_BYTES
from taskbay.protocol.origins import origin_of

django_stubs_ext.monkeypatch()
env = environ.Env()

# A wheel has templates, static files and docs inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
RESOURCE_DIR = _package if (_package / "templates").is_dir() else _package.parent

DEBUG = env.bool("DEBUG", False)
TASKBAY_DATA_DIR = configured_directory()
TASKBAY_PUBLIC_URL = env.str("TASKBAY_PUBLIC_URL", "").rstrip("/")
TASKBAY_SENDS_PER_MINUTE = env.int("TASKBAY_SENDS_PER_MINUTE", 120)
TASKBAY_WEBHOOKS_PER_MINUTE = env.int("TASKBAY_WEBHOOKS_PER_MINUTE", 30_000)
TASKBAY_AGENT_TIMEOUT_SECONDS = env.float("TASKBAY_AGENT_TIMEOUT_SECONDS", 120)
TASKBAY_LEASE_SECONDS = env.float("TASKBAY_LEASE_SECONDS", 15)
TASKBAY_CARD_REFRESH_SECONDS = env.float("TASKBAY_CARD_REFRESH_SECONDS", 300)
TASKBAY_LINK_HOSTS = env.list("TASKBAY_LINK_HOSTS", default=[])
A2A_AGUI_ENABLED = env.bool("A2A_AGUI_ENABLED", False)
TASKBAY_AGUI_RUN_SECONDS = env.float("TASKBAY_AGUI_RUN_SECONDS", 50)

# The two profiles

_database_url = env.str("DATABASE_URL", "")
_redis_url = env.str("REDIS_URL", "")
SECRET_KEY = env.str("SECRET_KEY", "")
SECRET_KEY_FALLBACKS = env.list("SECRET_KEY_FALLBACKS", default=[])
TASKBAY_EMBEDDED = not (_database_url or _redis_url)

DATABASES: dict[str, dict[str, Any]]
CACHES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, float]

if TASKBAY_EMBEDDED:
    TASKBAY_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = SECRET_KEY or stored_secret_key(TASKBAY_DATA_DIR)
    DATABASES = {
        "default": {
            "ENGINE": "taskbay.db.sqlite",
            "NAME": TASKBAY_DATA_DIR / "taskbay.sqlite3",
            "OPTIONS": {
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    }
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
            "OPTIONS": {"MAX_ENTRIES": 10_000},
        }
    }
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    CELERY_BROKER_URL = "memory://localhost"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.05}
else:
    _needed = {"DATABASE_URL": _database_url, "REDIS_URL": _redis_url, "SECRET_KEY": SECRET_KEY}
    if _missing := [name for name, value in _needed.items() if not value]:
        raise ImproperlyConfigured(
            f"Set {' and '.join(_missing)}: the cluster profile needs {', '.join(_needed)}."
        )
    DATABASES = {"default": env.db_url_config(_database_url) | {"CONN_HEALTH_CHECKS": True}}
    if DATABASES["default"].get("ENGINE") != "django.db.backends.postgresql":
        raise ImproperlyConfigured("DATABASE_URL must be a postgres:// URL.")
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {
        "min_size": 1,
        "max_size": env.int("TASKBAY_DATABASE_CONNECTIONS", 12),
    }
    _redis_timeouts = {"socket_connect_timeout": 2.0, "socket_timeout": 5.0}
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": _redis_url,
            "OPTIONS": _redis_timeouts,
        }
    }
    # The core Redis layer closes idle sockets; the pub/sub layer does not.
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [_redis_url]},
        }
    }
    CELERY_BROKER_URL = _redis_url
    CELERY_BROKER_TRANSPORT_OPTIONS = _redis_timeouts | {"max_retries": 0}

# Every job has a row that the sweep finds again, so a failed publish is not worth a wait.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None

STORAGES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "artifacts.storage.DurableFileSystemStorage",
        "OPTIONS": {"location": TASKBAY_DATA_DIR / "blobs"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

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
    "taskbay.notifications",
    "taskbay.operations",
    "taskbay.demo",
    "console",
    "axes",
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
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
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
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [RESOURCE_DIR / "static"]
SERVESTATIC_USE_FINDERS = True

DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_BYTES

# Signing in

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "inbox"
LOGOUT_REDIRECT_URL = "login"

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "taskbay.accounts.signin.attempted_username"
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

# The browser's defences

ALLOWED_HOSTS = ["*"]
if TASKBAY_PUBLIC_URL:
    if urlsplit(TASKBAY_PUBLIC_URL).path or not origin_of(TASKBAY_PUBLIC_URL):
        raise ImproperlyConfigured(
            "TASKBAY_PUBLIC_URL must be an origin, such as https://taskbay.example.com."
        )
    ALLOWED_HOSTS = [urlsplit(TASKBAY_PUBLIC_URL).hostname, "localhost", "127.0.0.1", "[::1]"]
    CSRF_TRUSTED_ORIGINS = [origin_of(TASKBAY_PUBLIC_URL)]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = TASKBAY_PUBLIC_URL.startswith("https:")

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "media-src": [SELF],
        "connect-src": [SELF],
        "frame-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
