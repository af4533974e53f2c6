"""The `taskbay-client` command."""

import argparse
import logging
import os
import re
import signal
import sys
from typing import NoReturn, TextIO

from taskbay_client import exactjson
from taskbay_client.desk import Desk
from taskbay_client.errors import Canceled, TaskbayError, TimedOut, Unreachable
from taskbay_client.exactjson import JsonObject

EXIT_CODES = {
    "answered": 0,
    "approved": 0,
    "error": 1,
    "usage": 2,
    "rejected": 3,
    "edited": 4,
    "other_answer": 4,
    "expired": 5,
    "canceled": 6,
    "timed_out": 7,
    "unreachable": 8,
    "interrupted": 130,
    "terminated": 143,
}

_EPILOG = "Set TASKBAY_WEBHOOK_URL and TASKBAY_WEBHOOK_TOKEN. Exit codes: " + ", ".join(
    f"{code} {status}" for status, code in EXIT_CODES.items()
)

# What a terminal would obey: control characters but for tab and newline, and changes of direction.
_COMMANDS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Terminated(BaseException):
    pass


def main(argv: list[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    earlier = signal.signal(signal.SIGTERM, _terminate)
    try:
        outcome = _outcome(options)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    if options.json:
        blank = dict.fromkeys(["text", "by", "rationale", "url"])
        _say(exactjson.dumps(blank | outcome), sys.stdout)
    elif outcome["status"] in ("answered", "other_answer", "edited"):
        _say(outcome["text"], sys.stdout)
    _say(outcome["message"], sys.stderr)
    return EXIT_CODES[outcome["status"]]


def _outcome(options: argparse.Namespace) -> JsonObject:
    link = {}

    def show_link(url: str) -> None:
        link["url"] = url
        _say(f"Waiting for a person: {url}", sys.stderr)

    try:
        return dict(options.run(Desk(on_waiting=show_link), options))
    except Canceled as error:
        return {"status": "canceled", "by": error.by, "message": str(error), **link}
    except TimedOut as error:
        status, message = "timed_out", str(error)
    except Unreachable as error:
        status, message = "unreachable", str(error)
    except TaskbayError as error:
        status, message = "error", str(error)
    except (ValueError, OSError) as error:
        status, message = "usage", str(error)
    except KeyboardInterrupt:
        status, message = "interrupted", "Interrupted."
    except _Terminated:
        status, message = "terminated", "Terminated."
    return {"status": status, "message": message, **link}


def _ask(desk: Desk, it: argparse.Namespace) -> JsonObject:
    answer = desk.ask(it.text, choices=it.choice, files=it.file, key=it.key, timeout=it.timeout)
    status, how = "answered", ""
    if answer.value is None:
        status, how = "other_answer", ", with none of the choices"
    said = {"text": answer.text, "by": answer.by, "url": answer.url}
    return {"status": status, "message": f"Answered by {answer.by}{how}.", **said}


def _approve(desk: Desk, it: argparse.Namespace) -> JsonObject:
    decision = desk.approve(
        it.text,
        title=it.title,
        risk=it.risk,
        expires_in=it.expires_in,
        files=it.file,
        key=it.key,
        timeout=it.timeout,
    )
    names = "status", "text", "by", "rationale", "url"
    return {name: getattr(decision, name) for name in names} | {"message": str(decision)}


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("text", metavar="TEXT")
    shared.add_argument("--json", action="store_true", help="print the outcome as one JSON object")
    shared.add_argument("--key", help="run again with the same key to pick up the same request")
    shared.add_argument("--timeout", type=float, metavar="SECONDS", help="withdraw it after this")
    shared.add_argument("--file", action="append", default=[], help="attach a file; repeatable")

    parser = argparse.ArgumentParser(
        prog="taskbay-client", description="Ask a person through Taskbay.", epilog=_EPILOG
    )
    commands = parser.add_subparsers(required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, parents=[shared], help=purpose, description=purpose, epilog=_EPILOG
        )

    ask = command("ask", "Ask a question, and print the answer.")
    ask.add_argument("--choice", action="append", help="an answer to pick; repeatable")
    ask.set_defaults(run=_ask)
    approve = command("approve", "Exit 0 only if this very text is approved.")
    approve.add_argument("--title", default="", help="the text's first line by default")
    approve.add_argument("--risk", choices=["low", "medium", "high"])
    approve.add_argument("--expires-in", type=float, metavar="SECONDS", help="a day by default")
    approve.set_defaults(run=_approve)
    return parser


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


def _say(text: str, stream: TextIO) -> None:
    text = _COMMANDS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        # A reader that left changes no outcome. Python would flush again on exit, and fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
