from typing import Any

from django.core.management import BaseCommand, CommandError

from taskbay.agents.encryption import reencrypt
from taskbay.db.schema import ensure_migrated
from taskbay.errors import Refusal


class Command(BaseCommand):
    help = "Encrypt the stored secrets again under SECRET_KEY, so that earlier keys can be dropped."

    def handle(self, **_: Any) -> None:
        ensure_migrated()
        try:
            count = reencrypt()
        except Refusal as refusal:
            raise CommandError(refusal) from None
        self.stdout.write(f"Secrets now under SECRET_KEY: {count}. None needs an earlier key.")
