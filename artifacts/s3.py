"""Blobs in an S3 bucket. Only a process that is configured for one imports this."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]
from django.core.files import File
from storages.backends.s3 import S3Storage
from storages.utils import safe_join

from artifacts.models import PIECE_BYTES

_CLIENT = Config(
    connect_timeout=3,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 2},
    # We verify every object by its SHA-256, and not every S3 server knows the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Callers expect of a bucket the errors that a directory gives."""
    try:
        yield
    except ClientError as error:
        is_missing = error.response.get("Error", {}).get("Code") in ("404", "NoSuchKey")
        raise (FileNotFoundError if is_missing else OSError)(str(error)) from error
    except BotoCoreError as error:
        raise OSError(str(error)) from error


class _ObjectReader(io.RawIOBase):
    """Each read asks for just its bytes, and no connection waits on a slow reader between two."""

    def __init__(self, stored: Any) -> None:
        self._stored = stored
        self._position = 0
        self.size: int = stored.content_length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        stop = self.size if size < 0 else min(self._position + size, self.size)
        if stop <= self._position:
            return b""
        with _as_os_errors():
            answer = self._stored.get(Range=f"bytes={self._position}-{stop - 1}")
            content: bytes = answer["Body"].read()
        self._position += len(content)
        return content


class _ObjectFile(File):  # type: ignore[type-arg]
    DEFAULT_CHUNK_SIZE = 4 * PIECE_BYTES


class RangedS3Storage(S3Storage):  # type: ignore[misc]
    """django-storages would download the whole object for the first byte that is read."""

    client_config = _CLIENT

    @_as_os_errors()
    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        reader: Any = _ObjectReader(self.bucket.Object(safe_join(self.location, name)))
        return _ObjectFile(reader, name)

    @_as_os_errors()
    def _save(self, name: str, content: "File[bytes]") -> str:
        return str(super()._save(name, content))

    @_as_os_errors()
    def exists(self, name: str) -> bool:
        return bool(super().exists(name))

    @_as_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)
