"""Cutting a stream's bytes into its frames, however they arrive."""

from codecs import BOM_UTF8
from typing import NamedTuple, TypeAlias

# An event's name, and its data. That may be a whole file, so it is left to the reader to decode.
Undecoded: TypeAlias = tuple[str, bytes | bytearray]


class Frame(NamedTuple):
    event: str
    data: str


class _Lines:
    """Lines end at CR, LF or both, and not at U+2028, which a JSON string may hold."""

    def __init__(self) -> None:
        self.unfinished = bytearray()
        self._follows_cr = False

    def feed(self, chunk: bytes) -> list[bytes | bytearray]:
        if self._follows_cr:
            chunk = chunk.removeprefix(b"\n")
        self._follows_cr = chunk.endswith(b"\r")
        lines: list[bytes | bytearray] = [*chunk.splitlines()]
        rest = lines.pop() if lines and chunk[-1] not in b"\r\n" else b""
        if lines and self.unfinished:
            self.unfinished += lines[0]
            lines[0], self.unfinished = self.unfinished, bytearray()
        self.unfinished += rest
        return lines


class JsonLines:
    encoding = "utf-8-sig"
    ending = b"\r"  # The last line needs no end.

    def __init__(self) -> None:
        self._lines = _Lines()

    @property
    def held(self) -> int:
        """The bytes of a frame that has not ended."""
        return len(self._lines.unfinished)

    def feed(self, chunk: bytes) -> list[Undecoded]:
        return [("", line) for line in self._lines.feed(chunk)]


class EventStream:
    """Server-Sent Events."""

    encoding = "utf-8"
    ending = b""  # An event that was cut off is not one.

    def __init__(self) -> None:
        self._lines, self._event = _Lines(), ""
        self._data: bytes | bytearray | None = None

    @property
    def held(self) -> int:
        return len(self._lines.unfinished) + len(self._data or b"")

    def feed(self, chunk: bytes) -> list[Undecoded]:
        frames: list[Undecoded] = []
        for line in self._lines.feed(chunk):
            if not line:
                if self._data:
                    frames.append((self._event or "message", self._data))
                self._event, self._data = "", None
            elif self._data is None and isinstance(line, bytes) and line.startswith(b"data: "):
                self._data = line[6:]  # Nearly every line, so it is spared the rest.
            else:
                self._take(line if isinstance(line, bytearray) else bytearray(line))
        return frames

    def _take(self, line: bytearray) -> None:
        """A line may be a whole file. A bytearray drops its first bytes without a copy."""
        name, colon, rest = line[:16].partition(b":")
        del line[: len(name) + len(colon) + rest.startswith(b" ")]
        name = name.removeprefix(BOM_UTF8)
        if name == b"event":
            self._event = line.decode("utf-8", "replace")
        elif name == b"data" and self._data is None:
            self._data = line
        elif name == b"data" and self._data is not None:
            # Bytes would be copied whole for every further line.
            self._data = bytearray(self._data) if isinstance(self._data, bytes) else self._data
            self._data += b"\n" + line
