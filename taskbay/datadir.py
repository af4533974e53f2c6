"""The files that the embedded profile keeps beside its database."""

import os
import secrets
from pathlib import Path

from filelock import FileLock


def configured_directory() -> Path:
    return Path(os.environ.get("TASKBAY_DATA_DIR") or "~/.taskbay").expanduser().resolve()


def key_file(directory: Path) -> Path:
    return directory / "secret_key"


def key_in(directory: Path) -> str | None:
    path = key_file(directory)
    return path.read_text().strip() if path.exists() else None


def stored_secret_key(directory: Path) -> str:
    """The installation's key, generated the first time that any process asks."""
    if not key_file(directory).exists():
        with _key_lock(directory):
            if not key_file(directory).exists():
                _write_privately(key_file(directory), secrets.token_urlsafe(50))
    return key_in(directory) or ""


def keep_secret_key(directory: Path, key: str) -> None:
    """Make this the installation's key. The one before may be the only key to some backup."""
    path = key_file(directory)
    with _key_lock(directory):
        if (earlier := key_in(directory)) != key:
            if earlier:
                _write_privately(path.with_suffix(".replaced"), earlier)
            _write_privately(path, key)


def server_lock(directory: Path) -> FileLock:
    """Held by the one process that may serve an embedded store."""
    return FileLock(directory / "serve.lock", blocking=False)


def _key_lock(directory: Path) -> FileLock:
    return FileLock(directory / "secret_key.lock")


def _write_privately(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
