"""HTML that depends on nothing but a few values, drawn once and then kept.

It is kept in this process's memory, so it cannot outlive the release and the settings that drew
it, and nothing outside can fail it or write to it.
"""

import hashlib
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable
from weakref import WeakValueDictionary

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

MOST_BYTES = 48 * 1024 * 1024
_KEY_BYTES = 200


class Fragments:
    """The most recently used, up to a number of bytes."""

    def __init__(self, most_bytes: int) -> None:
        self._kept = OrderedDict[bytes, SafeString]()
        self._room, self._largest = most_bytes, most_bytes // 4
        self._lock = threading.Lock()
        self._drawing = WeakValueDictionary[bytes, threading.Semaphore]()

    def get(self, inputs: str, draw: Callable[[], SafeString]) -> SafeString:
        """`inputs` spells out everything that `draw` depends on."""
        key = hashlib.sha256(inputs.encode(errors="surrogatepass")).digest()
        if (html := self._recall(key)) is not None:
            return html
        with self._lock:
            turn = self._drawing.setdefault(key, threading.Semaphore())
        with turn:  # Those who come while it is being drawn wait for that drawing.
            if (html := self._recall(key)) is None:
                self._keep(key, html := draw())
        return html

    def _recall(self, key: bytes) -> SafeString | None:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def _keep(self, key: bytes, html: SafeString) -> None:
        with self._lock:
            if key not in self._kept and _bytes_of(html) <= self._largest:
                self._kept[key] = html
                self._room -= _bytes_of(html)
            while self._room < 0:
                self._room += _bytes_of(self._kept.popitem(last=False)[1])


def _bytes_of(html: str) -> int:
    return _KEY_BYTES + sys.getsizeof(html)


fragments = Fragments(MOST_BYTES)


def fragment(template: str, **values: object) -> SafeString:
    """A template that sees only `values`. They are plain, so that their `repr()` says it all."""
    return fragments.get(repr((template, values)), lambda: render_to_string(template, values))
