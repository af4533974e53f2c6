"""Small files for the sample agents, made on the spot."""

import io
import math
import struct
import wave

from PIL import Image, ImageDraw

_BARS = (0.42, 0.55, 0.5, 0.68, 0.74, 0.92)
_INK, _ACCENT = "#1b1c22", "#4f52d4"


def _chart(grown: float = 1, mode: str = "RGB") -> Image.Image:
    """As RGBA, it is on a transparent ground."""
    image = Image.new("RGBA", (640, 320), "#ffffff00").convert(mode)
    pen = ImageDraw.Draw(image)
    pen.text((32, 20), "Orders by month (sample)", _INK, font_size=20)
    for index, share in enumerate(_BARS):
        left = 40 + index * 96
        pen.rectangle((left, 290 - 230 * share * grown, left + 64, 290), _ACCENT)
    return image


def _saved(image: Image.Image, format: str, **options: object) -> bytes:
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def png() -> bytes:
    return _saved(_chart(mode="RGBA"), "PNG")


def pdf(pages: int = 2) -> bytes:
    sheets = [Image.new("RGB", (840, 1188), "white") for _ in range(pages)]
    for number, sheet in enumerate(sheets, 1):
        ImageDraw.Draw(sheet).text((100, 90), f"Sample report, page {number}", _INK, font_size=36)
        sheet.paste(_chart(), (100, 180))
    return _saved(sheets[0], "PDF", save_all=True, append_images=sheets[1:], quality=90)


def pcm(seconds: int = 3, rate: int = 8000) -> bytes:
    """A note that fades once a second."""
    times = (index / rate for index in range(seconds * rate))
    samples = (8000 * math.sin(math.tau * 440 * at) * (1 - at % 1) ** 4 for at in times)
    return b"".join(struct.pack("<h", int(sample)) for sample in samples)


def wav(seconds: int = 3, rate: int = 8000) -> bytes:
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm(seconds, rate))
    return buffer.getvalue()


def webm(seconds: int = 3, rate: int = 8) -> bytes:
    """The chart, growing. A lossy WebP image is one key frame of VP8 video."""
    count = seconds * rate
    frames = (_saved(_chart((index + 1) / count), "WEBP")[20:] for index in range(count))
    blocks = (
        _ebml("a3", struct.pack(">BhB", 0x81, index * 1000 // rate, 0x80), frame)
        for index, frame in enumerate(frames)
    )
    size = _ebml("e0", _ebml("b0", (640).to_bytes(2)), _ebml("ba", (320).to_bytes(2)))
    track = _ebml("d7", b"\1"), _ebml("73c5", b"\1"), _ebml("83", b"\1"), _ebml("86", b"V_VP8")
    header = bytes.fromhex("1a45dfa3 9f 42868101 42f78101 42f28104 42f38108 428284")
    header += b"webm" + bytes.fromhex("42878102 42858102")
    return header + _ebml(
        "18538067",
        _ebml("1549a966", _ebml("4489", struct.pack(">d", seconds * 1000))),
        _ebml("1654ae6b", _ebml("ae", *track, size)),
        _ebml("1f43b675", _ebml("e7", b"\0"), *blocks),
    )


def _ebml(name: str, *children: bytes) -> bytes:
    content = b"".join(children)
    return bytes.fromhex(name) + (1 << 28 | len(content)).to_bytes(4) + content
