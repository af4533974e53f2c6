from typing import Any

from django.core.management import BaseCommand, CommandParser

from taskbay.celery import app
from taskbay.server.launch import require_cluster
from taskbay.server.worker import THREADS


class Command(BaseCommand):
    help = "Run background jobs, in the cluster profile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--concurrency", type=int, default=THREADS, help="Jobs at once. Default: %(default)s."
        )

    def handle(self, *, concurrency: int, **_: Any) -> None:
        require_cluster("worker")
        print("The worker is running.", flush=True)
        app.worker_main(
            [
                "--quiet",
                "worker",
                "--pool=threads",
                f"--concurrency={concurrency}",
                "--without-gossip",
                "--without-heartbeat",
                "--without-mingle",
            ]
        )
