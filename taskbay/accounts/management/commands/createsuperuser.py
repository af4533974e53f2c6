import os
from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import CommandError

from taskbay.db.schema import ensure_migrated


class Command(createsuperuser.Command):
    help = "Create an admin."
    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> None:
        password = os.environ.get("DJANGO_SUPERUSER_PASSWORD")
        if password is not None and not options["interactive"]:
            try:
                validate_password(password)  # Django checks only one that is typed.
            except ValidationError as error:
                raise CommandError(" ".join(error.messages)) from None
        ensure_migrated()
        super().handle(*args, **options)
