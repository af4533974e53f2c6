"""The file that a backup is written to until it is whole, and what a killed backup left of one.

A draft is locked for as long as its process lives, so one that is not locked is abandoned.
"""

import fcntl
import glob
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_SUFFIX = ".taskbay.part"


@contextmanager
def draft_of(path: Path) -> Iterator[IO[bytes]]:
    """A private file beside `path`. It is deleted afterwards, unless the caller has renamed it."""
    _remove_abandoned(path)
    with tempfile.NamedTemporaryFile(
        prefix=f"{path.name}.", suffix=_SUFFIX, dir=path.parent, delete=False
    ) as draft:
        try:
            with suppress(OSError):  # Where nothing can be locked, nothing counts as abandoned.
                fcntl.flock(draft, fcntl.LOCK_EX)
            yield draft
        finally:
            Path(draft.name).unlink(missing_ok=True)


def _remove_abandoned(path: Path) -> None:
    """Whatever backup they were for, since a nightly one often has the date in its name."""
    of_earlier_releases = f"{glob.escape(path.name)}.{'[a-z0-9_]' * 8}.part"
    for draft in [*path.parent.glob(f"*{_SUFFIX}"), *path.parent.glob(of_earlier_releases)]:
        with suppress(OSError), draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()
