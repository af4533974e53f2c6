"""Files and text as the parts of a message."""

import base64
import mimetypes
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from taskbay_client.exactjson import JsonObject


@dataclass(frozen=True, slots=True)
class File:
    """A file in memory. The name of one that you received is its sender's: trust it as no path."""

    name: str
    content: bytes = field(repr=False)
    media_type: str = ""


Attachment: TypeAlias = File | str | os.PathLike[str]


def parts_of(text: str, files: Iterable[Attachment] = ()) -> list[JsonObject]:
    if isinstance(files, str | os.PathLike | File):
        raise TypeError("files is a list, even of one file.")
    return [*([{"text": text}] if text else []), *map(_part_of, files)]


def _part_of(file: Attachment) -> JsonObject:
    if not isinstance(file, File):
        file = File(Path(file).name, Path(file).read_bytes())
    guessed, compression = mimetypes.guess_type(file.name)
    media_type = file.media_type or (not compression and guessed) or "application/octet-stream"
    raw = base64.b64encode(file.content).decode()
    return {"raw": raw, "filename": file.name, "mediaType": media_type}


def files_in(parts: Iterable[JsonObject]) -> tuple[File, ...]:
    return tuple(
        File(part.get("filename", ""), base64.b64decode(part["raw"]), part.get("mediaType", ""))
        for part in parts
        if "raw" in part
    )


def text_in(parts: Iterable[JsonObject], separator: str = "\n") -> str:
    return separator.join(part["text"] for part in parts if "text" in part)
