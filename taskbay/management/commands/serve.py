from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from taskbay.accounts.models import User
from taskbay.accounts.users import setup_token
from taskbay.server import launch


class Command(BaseCommand):
    help = "Serve the console and the API. When embedded, also migrate, relay and run jobs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--host",
            default=launch.DEFAULT_HOST,
            help="The address to listen on. Default: %(default)s.",
        )
        parser.add_argument(
            "--port",
            type=launch.port,
            default=launch.DEFAULT_PORT,
            help="The port to listen on. Default: %(default)s.",
        )

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        with launch.prepared(host, port) as listener:
            address = launch.address_of(listener)
            greeting = f"Taskbay is serving at {address}"
            if not User.objects.exists():
                link = f"{settings.TASKBAY_PUBLIC_URL or address}/setup?token={setup_token()}"
                greeting += f"\nCreate the first admin with this one-time link:\n  {link}"
            launch.serve(listener, on_ready=lambda: print(greeting, flush=True))
