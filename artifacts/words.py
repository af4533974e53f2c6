"""The words inside a file, for search."""

from artifacts import documents, store, text_files
from artifacts.models import Blob
from artifacts.readers.result import MAX_WORDS_LENGTH
from taskbay.protocol.parts import FilePart
from taskbay.protocol.text import printable, without_codes


def words_in(part: FilePart) -> str | None:
    """None while a job is reading it: `documents.document_read` follows. Raises `OSError`."""
    if kind := documents.kind_of(part):
        return documents.words_of(part.digest, kind)
    if not text_files.is_text(part):
        return ""
    start = b"".join(store.read(Blob.objects.get(digest=part.digest), 0, 4 * MAX_WORDS_LENGTH))
    decoded = text_files.decode(start, text_files.declared_charset(part))
    return printable(without_codes(decoded.text))[:MAX_WORDS_LENGTH] if decoded else ""
