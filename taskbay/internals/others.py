"""Celery, Apprise and Python itself. None of them is loaded by importing this."""

import sys
from collections.abc import Callable
from importlib import import_module
from tarfile import TarFile
from typing import Any, TypeVar

T = TypeVar("T")


def ask_worker_to_exit(worker: Any) -> None:
    """Have a Celery worker exit in its own thread, when it next looks up from its queue.

    `worker.stop()` is safe in that thread alone: from another it could take the connection or the
    pool away from a worker that is still starting, or taking a job.
    """
    worker.consumer.call_soon(sys.exit)


def apprise_plugin(path: str) -> Any:
    """The class at a path such as `slack.NotifySlack`, which can parse a URL and stop there.

    `Apprise.instantiate()` loads every plugin, and acts on options before we can check them.
    """
    module, _, name = path.partition(".")
    return getattr(import_module(f"apprise.plugins.{module}"), name)


def with_stack_room(function: Callable[[], T]) -> T:
    """Call a function whose calls go deep, as those of nested templates do.

    CPython keeps frames in blocks of 16 KB, and maps and unmaps one whenever a call crosses a
    block's end. A loop that happens to sit there spends a third of its time in the kernel. This
    function's own frame is declared so large that its block has room for all that it calls.
    """
    return function()


with_stack_room.__code__ = with_stack_room.__code__.replace(co_stacksize=2**14)


def forget_members(tar: TarFile) -> None:
    """tarfile lists all that it has seen, perhaps millions. Only Python 3.13 can turn that off."""
    tar.members.clear()  # type: ignore[attr-defined]
