"""A store that cannot grow, made without the right to mount anything."""

from contextlib import contextmanager

import psutil


@contextmanager
def full_store(pid):
    """Within the block, the embedded server with this process id can write to no file.

    That includes its log, some of which arrives once the block has ended. It needs Linux.
    """
    process = psutil.Process(pid)
    soft, hard = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, hard))
    try:
        yield
    finally:
        if process.is_running():
            process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))
