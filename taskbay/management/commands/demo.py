from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from taskbay.server import launch


class Command(BaseCommand):
    help = "Serve the console with sample agents and sample work, on a store of its own."
    # The checks would import the demo's routes, and with them an extra that may be missing.
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port",
            type=launch.port,
            default=launch.DEFAULT_PORT,
            help="The port to listen on. Default: %(default)s.",
        )

    def handle(self, *, port: int, **_: Any) -> None:
        if settings.ROOT_URLCONF != "taskbay.demo.urls":
            raise CommandError("The demo has settings of its own. Start it as `taskbay demo`.")
        if not all(map(find_spec, ("a2a", "langgraph", "sse_starlette", "uvicorn"))):
            raise CommandError("The sample agents need the `demo` extra: install taskbay[demo].")
        print("Loading the sample agents", flush=True)
        from taskbay.demo import agent_server, agents, sample_work
        from taskbay.demo.signin import demo_user, sign_in_path

        samples = agents.samples()
        print(f"Preparing the store in {settings.TASKBAY_DATA_DIR}", flush=True)
        with (
            launch.prepared(launch.DEFAULT_HOST, port) as listener,
            agent_server.hosted(samples, settings.TASKBAY_DATA_DIR / "agents") as urls,
        ):
            for name, sample in samples.items():
                print(f"Connecting {sample.card['name']}", flush=True)
                sample_work.seed(name, sample, urls[name], demo_user())
            print("Starting the server", flush=True)
            address = launch.address_of(listener)
            greeting = (
                f"\nThe Taskbay demo is serving at {address}\n"
                f"Sign in with this link:\n  {address}{sign_in_path()}\n"
                f"Ctrl-C stops it. To start afresh, delete {settings.TASKBAY_DATA_DIR}"
            )
            launch.serve(listener, on_ready=lambda: print(greeting, flush=True))
