"""Inline bytes become blobs, which those who can read their task may download."""

import hashlib
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from django.db import DatabaseError

from artifacts import store
from artifacts.models import Blob, Deposit
from taskbay.protocol.parts import FilePart, Part, RawPart
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Attachment, Command, Conversation, Task

logger = logging.getLogger(__name__)

# A smaller file passes through the database sooner than storage could be asked for it.
LARGE = 128 * 1024


@dataclass(frozen=True, slots=True, kw_only=True)
class _Deposited(RawPart):
    digest: str
    once_digest: str


@dataclass(slots=True)
class Deposits:
    """Large files that go to storage ahead of their transaction. As a context, it surrounds that.

    If storage fails, they wait in the database like any other.
    """

    _made: list[Deposit] = field(default_factory=list)
    _has_failed: bool = False

    def add(self, part: Part, *, repairs: bool = True) -> Part:
        """Unless it `repairs`, a file that has a blob is taken to be in storage."""
        if self._has_failed or not (isinstance(part, RawPart) and len(part.raw) >= LARGE):
            return part
        deposit = partial(store.deposit, made=self._made, repairs=repairs)
        try:
            return _Deposited(
                part.raw,
                part.once,
                digest=deposit(part.raw),
                once_digest=deposit(part.once) if part.once else "",
                media_type=part.media_type,
                filename=part.filename,
                metadata=part.metadata,
            )
        except OSError as error:
            logger.warning("A file could not go straight to storage: %s", error)
            self._has_failed = True
            return part

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for deposit in self._made:
                store.settle(deposit)
        except (OSError, DatabaseError) as error:
            logger.warning("A deposit is left to the sweep: %s", error)


def digest_of(part: RawPart) -> str:
    return part.digest if isinstance(part, _Deposited) else hashlib.sha256(part.raw).hexdigest()


def as_sent(part: RawPart) -> tuple[str, bytes]:
    """The digest and the bytes of what its base64 stood for."""
    if not part.once:
        return digest_of(part), part.raw
    known = isinstance(part, _Deposited) and part.once_digest
    return known or hashlib.sha256(part.once).hexdigest(), part.once


def held_by(
    conversation: Conversation, task: Task | None, parts: Iterable[Part]
) -> dict[str, Blob]:
    """Those of the parts' blobs that an agent has sent there before."""
    inline = [part for part in parts if isinstance(part, RawPart)]
    digests = {digest for part in inline for digest in (digest_of(part), as_sent(part)[0])}
    own = Attachment.objects.filter(conversation=conversation, task=task, command=None)
    return {
        each.blob_id: each.blob
        for some in _in_lists(digests)
        for each in own.filter(blob__in=some).select_related("blob")
    }


def archive(part: Part, held: Mapping[str, Blob] | None = None) -> Part:
    """Stage a part's bytes in the caller's transaction, unless they are among the `held`."""
    if not isinstance(part, RawPart):
        return part

    def stage(content: bytes, deposited: str) -> Blob:
        known = held and held.get(deposited or hashlib.sha256(content).hexdigest())
        return known or store.stage(content, deposited)

    digest, once_digest = (
        (part.digest, part.once_digest) if isinstance(part, _Deposited) else ("", "")
    )
    blob = stage(part.raw, digest)
    return FilePart(
        blob.digest,
        blob.size,
        blob.detected_type,
        stage(part.once, once_digest).digest if part.once else "",
        media_type=part.media_type,
        filename=part.filename,
        metadata=part.metadata,
    )


def inline(part: Part) -> Part:
    if not isinstance(part, FilePart):
        return part
    return RawPart(
        store.read_all(part.digest),
        media_type=part.media_type,
        filename=part.filename,
        metadata=part.metadata,
    )


def is_lost(part: Part) -> bool:
    try:
        inline(part)
    except store.Damaged:
        return True
    return False


def attach(
    parts: Iterable[Part],
    conversation: Conversation,
    task: Task | None,
    command: Command | None = None,
) -> None:
    """The caller holds the conversation's lock."""
    files = {
        (digest, one_line(part.filename, 255))
        for part in parts
        if isinstance(part, FilePart)
        for digest in filter(None, [part.digest, part.once_digest])
    }
    if not files:
        return
    owner = {"conversation": conversation, "task": task, "command": command}
    attached = Attachment.objects.filter(**owner).values_list("blob", "filename")
    for some in _in_lists({digest for digest, _ in files}):
        files -= set(attached.filter(blob__in=some))
    Attachment.objects.bulk_create(
        Attachment(blob_id=digest, filename=filename, **owner) for digest, filename in files
    )


def _in_lists(digests: set[str]) -> list[list[str]]:
    """Each short enough for one query."""
    listed = list(digests)
    return [listed[start : start + 1000] for start in range(0, len(listed), 1000)]
