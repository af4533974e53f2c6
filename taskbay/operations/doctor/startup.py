"""Loading the settings for the doctor, which must explain a failure and create nothing."""

import logging
import os
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import django
from django.conf import settings

from taskbay.datadir import configured_directory, key_in
from taskbay.operations.doctor.findings import lines_of, problem, quoted

# Stands in for a key that is missing, in place of the new one that the settings would generate.
NO_KEY = "there is no secret key"


def load_settings() -> None:
    """Exits with a report if they cannot be loaded."""
    logging.disable()  # A library's own account of a failure may quote a secret.
    try:
        _load()
    except Exception as error:
        remedy = (
            "Give the doctor the server's user and environment, or correct that variable."
            " Nothing else can be checked until then."
        )
        print(*lines_of("Settings", [problem(quoted(error), remedy)]), sep="\n")
        sys.exit(1)
    # A pool waits half a minute for a connection, and then does not say why it got none.
    settings.DATABASES["default"]["OPTIONS"].pop("pool", None)


def _load() -> None:
    environment, directory = os.environ, configured_directory()
    is_embedded = not (environment.get("DATABASE_URL") or environment.get("REDIS_URL"))
    if is_embedded and not (environment.get("SECRET_KEY") or key_in(directory)):
        environment["SECRET_KEY"] = NO_KEY
    with ExitStack() as stack:
        if is_embedded and not directory.exists():  # The settings would create it.
            environment["TASKBAY_DATA_DIR"] = stack.enter_context(TemporaryDirectory())
            stack.callback(environment.update, TASKBAY_DATA_DIR=str(directory))
        django.setup()
