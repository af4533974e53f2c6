import sys
from typing import Any

from celery.signals import worker_ready, worker_shutting_down
from django.core.management import BaseCommand, CommandParser

from taskbay.celery import app
from taskbay.server.launch import require_cluster
from taskbay.server.worker import OPTIONS, THREADS, adopt_released_jobs
from taskbay.turns import close_lanes


class Command(BaseCommand):
    help = "Run background jobs, in the cluster profile."
    asked_to_stop = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--concurrency",
            type=int,
            default=THREADS,
            help="How many jobs run at once. Default: %(default)s.",
        )

    def handle(self, *, concurrency: int, **_: Any) -> None:
        require_cluster("worker")
        worker_ready.connect(self.adopt)
        worker_ready.connect(self.announce)
        worker_shutting_down.connect(self.note_signal)
        worker = app.Worker(concurrency=concurrency, quiet=True, **OPTIONS)
        worker.start()
        # Celery reports Ctrl-C as a failure.
        sys.exit(0 if self.asked_to_stop else worker.exitcode)

    def adopt(self, **_: Any) -> None:
        adopt_released_jobs()

    def announce(self, **_: Any) -> None:
        """Only now does it take jobs, and only now does a signal let them finish."""
        self.stdout.write("The worker is running.")
        self.stdout.flush()

    def note_signal(self, **_: Any) -> None:
        self.asked_to_stop = True
        close_lanes()
