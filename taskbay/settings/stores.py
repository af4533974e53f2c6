"""Where things are kept: the embedded or the cluster profile, and a directory or a bucket."""

from typing import Any
from urllib.parse import parse_qs, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from taskbay.datadir import configured_directory, stored_secret_key
from taskbay.protocol.origins import origin_of
from taskbay.settings import environment as env

#: The data directory. It contains the stored files and, when embedded, the database and the secret
#: key. Default: `~/.taskbay`.
TASKBAY_DATA_DIR = configured_directory()
TASKBAY_EMBEDDED = not env.any_set("DATABASE_URL", "REDIS_URL")
#: How long the work of a relay that has died waits before another relay takes it over.
TASKBAY_LEASE_SECONDS = env.number("TASKBAY_LEASE_SECONDS", float, 15)
#: How long finished tasks are [kept](backup.md#delete-old-work-with-retention). Default: for ever.
TASKBAY_RETENTION_DAYS = env.number("TASKBAY_RETENTION_DAYS", float, 0)

#: Signs sessions and links, and encrypts stored secrets. Keep a copy: no backup contains it, and
#: the secrets cannot be read without it. Default: generated once, when embedded.
SECRET_KEY = env.text("SECRET_KEY")
#: Earlier values of `SECRET_KEY` that are still accepted, while you [rotate
#: it](operations.md#rotate-keys-and-tokens).
SECRET_KEY_FALLBACKS = env.items("SECRET_KEY_FALLBACKS")

DATABASES: dict[str, dict[str, Any]]
CACHES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, object]


def _postgresql(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must be a postgres:// URL.")
    try:
        database: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        raise ImproperlyConfigured(
            "DATABASE_URL cannot be read. Percent-encode any punctuation in its password."
        ) from None
    options = {
        "connect_timeout": 5,
        **database.get("OPTIONS", {}),
        #: The size of each process's pool of PostgreSQL connections.
        "pool": {"min_size": 1, "max_size": env.number("TASKBAY_DATABASE_CONNECTIONS", int, 12)},
    }
    return database | {
        "ENGINE": "taskbay.db.postgresql",
        "OPTIONS": options,
        "IDLE_TRANSACTION_SECONDS": max(2 * TASKBAY_LEASE_SECONDS, 10),
    }


def _verifying(url: str) -> str:
    """Celery checks no certificate unless the URL asks it to, in a word that it knows."""
    if not url.startswith("rediss:"):
        return url
    query = url.partition("?")[2]
    match parse_qs(query).get("ssl_cert_reqs"):
        case None:
            return f"{url.removesuffix('?')}{'&' if query else '?'}ssl_cert_reqs=required"
        case ["required" | "optional" | "none"]:
            return url
    raise ImproperlyConfigured("REDIS_URL may set ssl_cert_reqs to required, optional or none.")


if TASKBAY_EMBEDDED:
    TASKBAY_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = SECRET_KEY or stored_secret_key(TASKBAY_DATA_DIR)
    DATABASES = {
        "default": {
            "ENGINE": "taskbay.db.sqlite",
            "NAME": TASKBAY_DATA_DIR / "taskbay.sqlite3",
            "OPTIONS": {
                "timeout": 30,
                # The sweep makes checkpoints, so a commit has to make one only if that fails.
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                    "PRAGMA wal_autocheckpoint=25000"
                ),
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
    env.require("the cluster profile", "DATABASE_URL", "REDIS_URL", "SECRET_KEY")
    #: The `postgres://` URL of [PostgreSQL or
    #: PgBouncer](operations.md#set-up-postgresql-and-pgbouncer).
    DATABASES = {"default": _postgresql(env.text("DATABASE_URL"))}
    #: The address of [Redis](operations.md#set-up-redis).
    _redis_url = _verifying(env.url("REDIS_URL", "redis", "rediss"))
    _redis_number = urlsplit(_redis_url).path.strip("/") or "0"
    _redis_timeouts = {"socket_connect_timeout": 2.0, "socket_timeout": 5.0}
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": _redis_url,
            "KEY_PREFIX": "taskbay",
            "OPTIONS": _redis_timeouts,
        }
    }
    # The core Redis layer closes idle sockets; the pub/sub layer does not.
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            # Unlike keys, channels are common to all of a server's numbered databases.
            "CONFIG": {"hosts": [_redis_url], "prefix": f"taskbay:{_redis_number}:"},
        }
    }
    CELERY_BROKER_URL = _redis_url
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        **_redis_timeouts,
        "max_retries": 0,
        # Whatever their queues, Celery applications would share the keys for jobs in progress.
        "global_keyprefix": "taskbay:",
    }

CELERY_TASK_DEFAULT_QUEUE = "taskbay"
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

if env.any_set(*(f"TASKBAY_S3_{each}" for each in ("BUCKET", "ENDPOINT_URL", "REGION", "PREFIX"))):
    env.require("storage in S3", "TASKBAY_S3_BUCKET")
    if env.any_set("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        env.require("an access key for S3", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    #: The URL of an S3 server other than Amazon's.
    if (_endpoint := env.text("TASKBAY_S3_ENDPOINT_URL")) and not origin_of(_endpoint):
        raise ImproperlyConfigured("TASKBAY_S3_ENDPOINT_URL must be an http or https URL.")
    STORAGES["default"] = {
        "BACKEND": "artifacts.s3.RangedS3Storage",
        "OPTIONS": {
            #: An existing, private bucket in which to [keep
            #: files](operations.md#store-files-in-s3).
            "bucket_name": env.text("TASKBAY_S3_BUCKET"),
            "endpoint_url": _endpoint or None,
            #: The bucket's region, if it has one.
            "region_name": env.text("TASKBAY_S3_REGION") or None,
            #: A folder in the bucket. Two installations must not share one.
            "location": env.text("TASKBAY_S3_PREFIX").strip("/"),
        },
    }
