"""The words inside a file, for search."""

import json
import re

from artifacts import documents, store, text_files
from artifacts.html_words import WordReader
from artifacts.models import Blob
from artifacts.readers.result import MAX_WORDS_LENGTH
from taskbay.protocol.parts import FilePart
from taskbay.protocol.text import printable, without_codes

_HTML = ("text/html", "application/xhtml+xml")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9A-Fa-f]{4}|\\["\\/bfnrt])++')


def words_in(part: FilePart) -> str | None:
    """None while a job is reading it: `documents.document_read` follows. Raises `OSError`."""
    if kind := documents.kind_of(part):
        return documents.words_of(part.digest, kind)
    if not text_files.is_text(part):
        return ""
    start = b"".join(store.read(Blob.objects.get(digest=part.digest), 0, 4 * MAX_WORDS_LENGTH))
    decoded = text_files.decode(start, text_files.declared_charset(part))
    text = _as_read(decoded.text, text_files.type_of(part)) if decoded else ""
    return printable(without_codes(text))[:MAX_WORDS_LENGTH]


def _as_read(source: str, media_type: str) -> str:
    """The source may be cut off anywhere, so nothing here needs a whole document."""
    if media_type in _HTML:
        return WordReader().read(source)
    if "json" in media_type:
        return _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), source)
    return source
