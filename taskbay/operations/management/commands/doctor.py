import argparse
import sys
from typing import Any

from django.core.management import BaseCommand, CommandParser

from taskbay.operations.doctor.checks import examine
from taskbay.operations.doctor.findings import Level, lines_of

_LONGEST_SECONDS = 86_400


def seconds(text: str) -> float:
    if not 0 < (number := float(text)) <= _LONGEST_SECONDS:
        raise argparse.ArgumentTypeError("give a number of seconds above zero, and at most a day")
    return number


class Command(BaseCommand):
    help = "Find what is wrong with this installation, and say what to do. It changes nothing."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--timeout",
            type=seconds,
            default=20,
            metavar="SECONDS",
            help="How long each check may take. Default: %(default)s.",
        )
        parser.add_argument(
            "--mail-to", default="", metavar="ADDRESS", help="Send a test email to this address."
        )

    def handle(self, *, timeout: float, mail_to: str, **_: Any) -> None:
        problems = 0
        for subject, findings in examine(timeout, mail_to):
            self.stdout.write("\n".join(lines_of(subject, findings)))
            problems += sum(finding.level == Level.PROBLEM for finding in findings)
        self.stdout.write(f"\nProblems found: {problems or 'none'}.")
        if problems:
            sys.exit(1)
