"""Files that are text: which they are, and their bytes as characters."""

import re
from dataclasses import dataclass
from pathlib import PurePath

import chardet
import webencodings

from artifacts import languages
from taskbay.protocol.parts import FilePart, Part

# What a person can choose from, by the names of the WHATWG Encoding Standard.
CHARSETS = {
    "utf-8": "UTF-8",
    "utf-16le": "UTF-16",
    "windows-1252": "Western (Windows-1252)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "windows-1257": "Baltic (Windows-1257)",
    "windows-874": "Thai (Windows-874)",
    "gb18030": "Simplified Chinese (GBK, GB18030)",
    "big5": "Traditional Chinese (Big5)",
    "shift_jis": "Japanese (Shift JIS)",
    "euc-jp": "Japanese (EUC-JP)",
    "euc-kr": "Korean (EUC-KR)",
    "macintosh": "Western (Mac OS Roman)",
}
# By chardet's names. A second single-byte charset would win on many a short Western file.
GUESSES = {
    "ascii": "utf-8",
    "utf-8": "utf-8",
    "utf-8-sig": "utf-8",
    "utf-16": "utf-16le",
    "utf-16-le": "utf-16le",
    "cp1252": "windows-1252",
    "gb18030": "gb18030",
    "big5hkscs": "big5",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
}

SUFFIX_TYPES = {
    ".txt": "text/plain",
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".ndjson": "application/jsonl",
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".html": "text/html",
    ".htm": "text/html",
    ".log": "text/x-log",
    ".mmd": "text/x-mermaid",
    ".rst": "text/x-rst",
    ".conf": "text/x-properties",
    ".env": "text/x-properties",
    "readme": "text/plain",
    "license": "text/plain",
}
# Browsers send CSV and TypeScript as the last two.
_VAGUE = ("", "text/plain", "application/octet-stream", "application/vnd.ms-excel", "video/mp2t")
_TEXT = re.compile(r"text/.*|application/(.*\+)?(x-)?(json|jsonl|jsonlines|ndjson|csv|xml)(\+.*)?")
# chardet takes a log with many terminal codes for binary data.
_WITHOUT_CODES = bytes.maketrans(b"\a\b\x1b", b"   ")
_CHARSET = re.compile(r';\s*charset="?([\w.:-]+)', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    charset: str
    origin: str  # "declared", "guessed" or "chosen".

    @property
    def label(self) -> str:
        return CHARSETS.get(self.charset, self.charset)

    @property
    def is_certain(self) -> bool:
        """Few bytes are valid Unicode by chance."""
        is_unicode = self.charset.startswith("utf-") and "\ufffd" not in self.text
        return (is_unicode or self.text.isascii()) and self.origin != "chosen"


def type_of(part: Part) -> str:
    """The declared type or, if that says little, the one that the part's name suggests."""
    declared, name = part.declared_type[:200], PurePath(part.filename[-255:].lower())
    # Browsers and agents give CSV all sorts of types.
    if declared not in _VAGUE and name.suffix not in (".csv", ".tsv"):
        return declared
    ending = name.suffix or name.name
    language = languages.BY_SUFFIX.get(ending)
    return SUFFIX_TYPES.get(ending, f"text/x-{language.lexer}" if language else declared)


def is_text(part: FilePart) -> bool:
    """Whether it claims to be. `decode` finds out."""
    claimed = type_of(part)
    is_code = claimed.startswith("application/") and languages.of_type(claimed)
    return bool(_TEXT.fullmatch(claimed) or is_code)


def declared_charset(part: FilePart) -> str:
    found = _CHARSET.search(part.full_type[:200])
    return found[1] if found else ""


def decode(content: bytes, declared: str = "", chosen: str = "") -> Decoded | None:
    """None if nothing names a charset and the bytes are not text. A byte order mark always wins."""
    named = webencodings.lookup(chosen or declared)
    if not (encoding := named or GUESSES.get(_guess(content))):
        return None
    text, used = webencodings.decode(content, encoding)
    return Decoded(text, used.name, ("chosen" if chosen else "declared") if named else "guessed")


def _guess(content: bytes) -> str:
    sample = content.translate(_WITHOUT_CODES)
    found = chardet.detect(
        sample, max_bytes=len(sample) + 1, compat_names=False, include_encodings=GUESSES
    )
    return found["encoding"] or ""
