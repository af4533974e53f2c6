"""The product's settings, on a throwaway data directory."""

import atexit
import os
import shutil
import tempfile
from contextlib import ExitStack

from tests.support import cluster

os.environ["TASKBAY_DATA_DIR"] = tempfile.mkdtemp(prefix="taskbay-test-")
atexit.register(shutil.rmtree, os.environ["TASKBAY_DATA_DIR"], ignore_errors=True)

if cluster.ENABLED:
    _claims = ExitStack()
    atexit.register(_claims.close)
    os.environ.setdefault("SECRET_KEY", "only-for-tests")
    os.environ["REDIS_URL"] = _claims.enter_context(cluster.private_redis())

from taskbay.settings import *  # noqa: E402, F403
from taskbay.settings import DATABASES, TASKBAY_DATA_DIR, TASKBAY_EMBEDDED  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# Each test client would begin by reading every static file's details. Ask a real server for those.
SERVESTATIC_USE_FINDERS = SERVESTATIC_USE_STATIC_ROOT = False

if TASKBAY_EMBEDDED:
    # A file, as in production: threads cannot share an in-memory database's transactions.
    DATABASES["default"]["TEST"] = {"NAME": TASKBAY_DATA_DIR / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    # A test's own transaction may idle while it waits for a server.
    DATABASES["default"]["IDLE_TRANSACTION_SECONDS"] = 0
