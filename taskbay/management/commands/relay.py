import asyncio
from typing import Any

from django.core.management import BaseCommand

from taskbay.server.launch import require_cluster
from taskbay.server.lifetime import run_until_stopped
from taskbay.slack import listener as slack
from taskbay.tasks.relay import loop as relay


class Command(BaseCommand):
    help = "Send commands to agents and follow their tasks, in the cluster profile."

    def handle(self, **_: Any) -> None:
        require_cluster("relay")

        async def announce() -> None:
            print("The relay is running.", flush=True)

        asyncio.run(run_until_stopped([relay.run, slack.run, announce]))
