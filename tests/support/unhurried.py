"""The `taskbay` command, but nothing in it looks at the database again unless it is woken."""

import os
import sys
from unittest.mock import patch

import django

from taskbay.__main__ import main

FALLBACKS = (
    "taskbay.web.streams.RECHECK_SECONDS",  # First, before any module has imported it by name.
    "taskbay.tasks.relay.loop.SWEEP_SECONDS",
    "console.conversations.feeds.RECHECK_SECONDS",
    "console.inbox.counts_socket.RECHECK_SECONDS",
)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "taskbay.settings")
django.setup()
assert "taskbay.web.streams" not in sys.modules
for name in FALLBACKS:
    patch(name, 3600).start()
print("Running without fallbacks.", flush=True)
main()
