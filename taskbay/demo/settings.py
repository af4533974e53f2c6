"""The embedded profile on a store of its own, whatever else the environment configures."""

import os

from taskbay.datadir import configured_directory

_DEPLOYMENT = (
    *("DATABASE_URL", "REDIS_URL", "SECRET_KEY", "TASKBAY_PUBLIC_URL", "TASKBAY_MAIL_URL"),
    *("TASKBAY_S3_", "TASKBAY_OIDC_", "TASKBAY_RETENTION_"),
)
for _name in [name for name in os.environ if name.startswith(_DEPLOYMENT)]:
    del os.environ[_name]
configured_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
os.environ["TASKBAY_DATA_DIR"] = str(configured_directory() / "demo")

from taskbay.settings import *  # noqa: E402, F403
from taskbay.settings import LOGGING  # noqa: E402

ROOT_URLCONF = "taskbay.demo.urls"

# Browsers share cookies among a host's ports, and a real Taskbay may be on the next one.
SESSION_COOKIE_NAME = "demo_sessionid"

# The SDK warns about each of its queues when it is stopped.
LOGGING["loggers"]["a2a"] = {"level": "ERROR"}
