"""The four ways to speak A2A over HTTP."""

from enum import StrEnum


class FileEncoding(StrEnum):
    """How often a file's bytes are encoded as base64 over 0.3 HTTP+JSON."""

    TWICE = "twice"  # As the Python SDK does.
    ONCE = "once"  # As the specification says.


class Dialect(StrEnum):
    """In order of preference."""

    JSONRPC_1_0 = "JSONRPC 1.0"
    REST_1_0 = "HTTP+JSON 1.0"
    JSONRPC_0_3 = "JSONRPC 0.3"
    REST_0_3 = "HTTP+JSON 0.3"

    @property
    def binding(self) -> str:
        return self.partition(" ")[0]

    @property
    def version(self) -> str:
        return self.partition(" ")[2]

    @property
    def is_jsonrpc(self) -> bool:
        return self.binding == "JSONRPC"

    @property
    def is_legacy(self) -> bool:
        return self.version == "0.3"

    @classmethod
    def named(cls, binding: str, version: str) -> "Dialect | None":
        """The dialect of a card's interface, or None if we do not speak it."""
        major = version.removeprefix("v").partition(".")[0]
        name = (
            f"{binding.upper().replace('JSON-RPC', 'JSONRPC')} {'0.3' if major == '0' else '1.0'}"
        )
        return cls(name) if major in ("0", "1") and name in list(cls) else None
