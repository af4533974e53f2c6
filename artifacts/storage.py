import os
import tempfile
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

# A commit to a database on the same disk waits for whatever is being synced.
_SYNCED_AT_ONCE = 2 * 1024 * 1024


class DurableFileSystemStorage(FileSystemStorage):
    """A saved file is whole and on disk, because its staged copy is dropped next."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name  # The same name means the same content.

    def _save(self, name: str, content: "File[bytes]") -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as draft:
            try:
                for chunk in content.chunks(_SYNCED_AT_ONCE):
                    draft.write(chunk)
                    draft.flush()
                    os.fsync(draft.fileno())
            except OSError:
                Path(draft.name).unlink()
                raise
        Path(draft.name).replace(path)
        for directory in path.parent, path.parent.parent:
            descriptor = os.open(directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return name
