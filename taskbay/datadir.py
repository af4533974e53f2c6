"""The files that the embedded profile keeps beside its database."""

import os
import secrets
from pathlib import Path

from filelock import FileLock


def configured_directory() -> Path:
    return Path(os.environ.get("TASKBAY_DATA_DIR") or "~/.taskbay").expanduser().resolve()


def stored_secret_key(directory: Path) -> str:
    """The installation's key, generated the first time that any process asks."""
    path = directory / "secret_key"
    with FileLock(directory / "secret_key.lock"):
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            draft.replace(path)
    return path.read_text().strip()


def server_lock(directory: Path) -> FileLock:
    """Held by the one process that may serve an embedded store."""
    return FileLock(directory / "serve.lock", blocking=False)
