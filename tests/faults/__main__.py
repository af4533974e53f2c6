"""Carry tasks through every kind of fault, on a private cluster, and check what is left."""

import argparse
import logging
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.checks import CHECKS
from tests.faults.installation import missing_programs
from tests.faults.run import FEWEST_TASKS, run

MOST_TASKS = 1000
LONGEST_OUTAGE = 40
TIME_LIMIT = 20 * 60


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--tasks", type=int, default=200, help="Default: %(default)s.")
    parser.add_argument(
        "--outage", type=float, default=5, help="Seconds that a fault lasts. Default: %(default)s."
    )
    options = parser.parse_args()
    if not FEWEST_TASKS <= options.tasks <= MOST_TASKS:
        parser.error(f"--tasks must be between {FEWEST_TASKS} and {MOST_TASKS}")
    if not 0 <= options.outage <= LONGEST_OUTAGE:
        parser.error(f"--outage must be between 0 and {LONGEST_OUTAGE}")
    if missing := missing_programs():
        sys.exit(f"The fault run needs {', '.join(missing)}.")

    # Ending by an exception stops everything that the run has started.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"Gave up after {TIME_LIMIT} seconds."))
    signal.alarm(TIME_LIMIT)
    logging.getLogger("a2a").setLevel(logging.ERROR)
    started = time.monotonic()

    def say(line):
        print(f"{time.monotonic() - started:4.0f} s  {line}", flush=True)

    directory = Path(tempfile.mkdtemp(prefix="taskbay-faults-"))
    say(f"starting; the logs are in {directory}, and stay there if the run fails")
    evidence = run(directory, options.tasks, options.outage, say)
    say(
        f"{len(evidence.jobs)} tasks, {len(evidence.commands)} commands, "
        f"{len(evidence.with_status('uncertain'))} uncertain; callers retried {evidence.retries}"
    )
    findings = {check.__name__.replace("_", " "): list(check(evidence)) for check in CHECKS}
    for name, problems in findings.items():
        print("FAILED" if problems else "ok    ", name)
        for problem in problems:
            print("        ", problem)
    if any(findings.values()):
        sys.exit(1)
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
