"""A real `taskbay demo` of this checkout."""

import re
import signal
from contextlib import contextmanager

from tests.support.processes import Process, free_port
from tests.support.server import TASKBAY, clean_environment


@contextmanager
def running_demo(directory):
    """Yields its address, and the sign-in link that it printed."""
    port = free_port()
    env = clean_environment(TASKBAY_DATA_DIR=directory, DATABASE_URL="postgres:///ignored")
    with Process([*TASKBAY, "demo", f"--port={port}"], directory / "log", env=env) as process:
        link = process.wait_until(lambda: re.search(r"http\S+token=\S+", process.output))[0]
        yield f"http://127.0.0.1:{port}", link
        assert process.stop(signal.SIGINT) == 0
        assert not re.search("Traceback|ERROR|WARNING|Warning", process.output), process.output
