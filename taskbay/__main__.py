"""The `taskbay` command: Django's management commands under the project's settings."""

import gc
import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from taskbay.operations.doctor.startup import load_settings


def main() -> None:
    # At Python's own threshold, collecting garbage takes a fifth of a start or of a migration.
    gc.set_threshold(10_000)
    if sys.argv[1:2] == ["demo"]:
        os.environ["DJANGO_SETTINGS_MODULE"] = "taskbay.demo.settings"
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "taskbay.settings")
    try:
        if sys.argv[1:2] == ["doctor"]:
            load_settings()
        execute_from_command_line(["taskbay", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
