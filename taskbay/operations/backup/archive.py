"""The file: a tar of `taskbay.json`, `tables/…`, `blobs/<digest>` and, last, `checksums.json`.

Members are only ever read as streams. Their names are compared, and never used as paths.
"""

import hashlib
import io
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel

from taskbay.errors import Invalid
from taskbay.internals.others import forget_members

VERSION = 1

HEADER = "taskbay.json"
CHECKSUMS = "checksums.json"
TABLES = "tables/"
BLOBS = "blobs/"

Migration = tuple[str, str]


class Header(BaseModel):
    format: Literal["taskbay-backup"] = "taskbay-backup"
    version: int = VERSION
    created_at: datetime
    migrations: list[Migration]


class Checksums(BaseModel):
    """A blob is named by its own SHA-256, so blobs only need counting."""

    sha256: dict[str, str] = {}
    blobs: int = 0
    lost_blobs: list[str] = []


def sha256_of(content: IO[bytes]) -> str:
    found = hashlib.sha256()
    while chunk := content.read(1024 * 1024):
        found.update(chunk)
    content.seek(0)
    return found.hexdigest()


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self.checksums = Checksums()

    def add(self, name: str, content: IO[bytes]) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = (
            content.seek(0, io.SEEK_END),
            0o600,
            int(time.time()),
        )
        content.seek(0)
        if name.startswith(BLOBS):
            self.checksums.blobs += 1
        else:
            self.checksums.sha256[name] = sha256_of(content)
        self._tar.addfile(member, content)
        forget_members(self._tar)

    def add_json(self, name: str, value: BaseModel) -> None:
        self.add(name, io.BytesIO(value.model_dump_json().encode()))


@contextmanager
def writing(file: IO[bytes], header: Header) -> Iterator[Writer]:
    with tarfile.open(fileobj=file, mode="w") as tar:
        writer = Writer(tar)
        writer.add_json(HEADER, header)
        yield writer
        writer.add_json(CHECKSUMS, writer.checksums)


def members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(path, "r:") as tar:
        while member := tar.next():
            forget_members(tar)
            if not (member.isfile() and (content := tar.extractfile(member))):
                raise tarfile.ReadError("not a file")
            yield member.name, content


def verify(path: Path) -> tuple[Header, Checksums]:
    """Read every byte. Raises `Invalid` unless the file is whole, and exactly as it was written."""
    header, stated, found = None, None, Checksums()
    try:
        for name, content in members(path):
            digest = sha256_of(content)
            if not header:
                header = _read_header(name, content)
            if name == CHECKSUMS:
                stated = Checksums.model_validate_json(content.read())
            elif not name.startswith(BLOBS):
                found.sha256[name] = digest
            elif name == BLOBS + digest:
                found.blobs += 1
            else:
                raise Invalid(f"The backup is damaged: {name!r} does not match its digest.")
    except (tarfile.TarError, ValueError):
        stated = None
    if not header:
        raise Invalid(f"{path} is not a Taskbay backup. If it is compressed, unpack it first.")
    if not stated or stated.blobs != found.blobs:
        raise Invalid("The backup is incomplete or damaged.")
    if differing := set(stated.sha256.items()) ^ set(found.sha256.items()):
        raise Invalid(f"The backup is damaged: {min(differing)[0]!r} does not match its digest.")
    return header, stated


def _read_header(name: str, content: IO[bytes]) -> Header:
    if name != HEADER:
        raise tarfile.ReadError("no header")
    header = Header.model_validate_json(content.read())
    if header.version > VERSION:
        raise Invalid("A later release of Taskbay made this backup. Upgrade, then restore it.")
    return header
