"""Raw 16-bit samples, as speech models send them. A WAV header is all that a browser lacks."""

import io
import re
import wave
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from artifacts import store
from artifacts.models import Blob
from taskbay.protocol.parts import FilePart

USUAL_RATE = 24_000
MIN_RATE, MAX_RATE = 3000, 384_000
MAX_CHANNELS = 8
HEADER_BYTES = 44

_TYPES = ("audio/l16", "audio/pcm", "audio/x-pcm", "audio/pcm16")
_SAMPLE_BYTES = 16 * 1024


@dataclass(frozen=True, slots=True)
class Format:
    rate: int
    channels: int
    is_assumed: bool = False


def format_of(part: FilePart) -> Format | None:
    is_named = part.filename.lower().endswith(".pcm")
    if part.declared_type not in _TYPES and not is_named:
        return None
    given = dict(re.findall(r";\s*(\w+)=\"?(\d{1,9})\b", part.full_type[:200].lower()))
    rate, channels = int(given.get("rate", USUAL_RATE)), int(given.get("channels", 1))
    is_playable = MIN_RATE <= rate <= MAX_RATE and 1 <= channels <= MAX_CHANNELS
    is_16_bit = given.get("bits", "16") == "16"
    return Format(rate, channels, "rate" not in given) if is_playable and is_16_bit else None


def wav_size(blob: Blob) -> int:
    return HEADER_BYTES + blob.size - blob.size % 2


def read_as_wav(blob: Blob, format: Format, start: int, stop: int) -> Iterator[bytes]:
    """A range of the WAV file. Raises `OSError`."""
    swaps = _is_big_endian(blob, format.channels)
    yield _header(blob, format)[start:stop]
    first, last = max(start - HEADER_BYTES, 0), max(stop - HEADER_BYTES, 0)
    at = first - first % 2
    for piece in store.read(blob, at, last + last % 2):
        samples = array("h", piece)
        if swaps:
            samples.byteswap()
        yield samples.tobytes()[max(first - at, 0) : last - at]
        at += len(piece)


def _header(blob: Blob, format: Format) -> bytes:
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        frames = blob.size // (2 * format.channels)
        file.setparams((format.channels, 2, format.rate, frames, "NONE", ""))
        file.writeframesraw(b"")
        return buffer.getvalue()  # Closing would set the length to what was written.


def _is_big_endian(blob: Blob, channels: int) -> bool:
    """Models call little-endian samples `audio/L16` too. The right reading is the smoother."""
    start = max(blob.size - _SAMPLE_BYTES, 0) // 4 * 2
    middle = b"".join(store.read(blob, start, start + _SAMPLE_BYTES))
    samples = array("h", middle[: len(middle) // 2 * 2])[::channels]
    roughness = sum(abs(b - a) for a, b in pairwise(samples))
    samples.byteswap()
    return 2 * sum(abs(b - a) for a, b in pairwise(samples)) < roughness
