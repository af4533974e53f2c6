"""How the time to draw a part grows with its size. Run `python -m benchmarks.rendering`.

Each input is drawn at one size and at ten times that, with `parts.draw`, the preview's sanitizer or
the child process. Arguments name the views to measure.
A figure is the least processor time of several runs, with the cycle collector off as in `timeit`.
The small input is drawn ten times a run, so that both runs last as long and meet the same noise.
The exit status is 1 if a ratio passes 15.
"""

import functools
import gc
import itertools
import os
import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import NamedTuple

import django

RUNS = 3
MOST_RATIO = 15
SIZE = 20_000

ARTICLE = (
    "## Results\n\nBasic is **$12** and `pro` is [here](https://example.com/a). It was a long"
    " quarter, and most of what happened in it needs no formatting at all.\n\n- one\n- two\n\n"
    "| a | b |\n|---|--:|\n| 1 | 2 |\n\n```py\nprint(1)\n```\n\n"
)
PAGE = '<div style="color: red"><h2>Title</h2><p>Some <b>bold</b> words in a sentence.</p></div>'
PROGRAM = 'def total(orders):\n    """In cents."""\n    return sum(orders) * 100  # No tax.\n\n'


class Case(NamedTuple):
    view: str
    name: str
    make: Callable[[int], str]


def run_of(unit: str, before: str = "", after: str = "") -> Callable[[int], str]:
    return lambda size: before + unit * (size // len(unit)) + after


def wide_markdown(size: int) -> str:
    return "".join(cell * (size // 18) + "|\n" for cell in ("| abc ", "| --- ", "| 123 "))


def references(size: int) -> str:
    return "[a] " * (size // 8) + "\n\n[a]: https://example.com/" + "x" * (size // 2)


def tree_diagram(size: int) -> str:
    return "graph TD\n" + "".join(f"n{n // 2} --> n{n}\n" for n in range(1, size // 1000))


CASES = [
    Case("auto", "prose", run_of("A plain sentence with a stray * in it.\n")),
    Case("auto", "near misses", run_of("**a `b [c]( <a ~~")),
    Case("auto", "spaces", run_of(" ")),
    Case("markdown", "article", run_of(ARTICLE)),
    Case("markdown", "`[` run", run_of("[")),
    Case("markdown", "`[a](` run", run_of("[a](")),
    Case("markdown", "`![` run", run_of("![")),
    Case("markdown", "unmatched emphasis", run_of("*a _b ")),
    Case("markdown", "paths", run_of("a/_b_/*.c ")),
    Case("markdown", "deep quotation", run_of("> ")),
    Case("markdown", "lazy quotations", run_of("> ```\nx\n")),
    Case("markdown", "wide table", wide_markdown),
    Case("markdown", "one long reference, repeated", references),
    Case("stream", "article, 20 characters a chunk", lambda size: run_of(ARTICLE)(size // 4)),
    Case("stream", "one line, 20 characters a chunk", run_of("word ")),
    Case("json", "records", run_of('{"id": 12345, "name": "Some tea"},', "[", "0]")),
    Case("json", "numbers", run_of("0,", "[", "0]")),
    Case("json", "60 levels, repeated", run_of("[" * 60 + "]" * 60 + ",", "[", "0]")),
    Case("json", "`[` run", run_of("[")),
    Case("csv", "long table", run_of('1001;"Tea, green";2,50\n')),
    Case("csv", "wide table", lambda size: ("abc," * (size // 8) + "x\n") * 2),
    Case("csv", "quotes", run_of('"",')),
    Case("html", "page", run_of(PAGE)),
    Case("html", "deep nesting", run_of("<div>")),
    Case("html", "60 levels, repeated", run_of("<div>" * 60 + "x" + "</div>" * 60)),
    Case("html", "`<a ` run", run_of("<a ")),
    Case("html", "`<` and `&` run", run_of("<& ")),
    Case("preview", "page", run_of(PAGE)),
    Case("preview", "style sheet", run_of("p > b { color: red }\n", "<style>", "</style>")),
    Case("preview", "`(` run in CSS", run_of("(", "<style>", "</style>")),
    Case("table", "records", run_of('{"id": 12345, "name": "Some tea"},', "[", '{"id": 0}]')),
    Case("text/x-python", "a program", lambda size: run_of(PROGRAM)(size // 2)),
    Case("text/x-c", "spaces", lambda size: run_of(" ", "x", "!")(size // 2)),
    Case("text/x-diff", "a diff", lambda size: run_of(" same\n-old\n+new\n")(size // 2)),
    Case("auto", "colour codes", lambda size: run_of("\x1b[31mfailed\x1b[0m a\n")(size // 2)),
    Case("file", "CSV in GBK", run_of("名称,库存\n红茶,75\n")),
    Case(
        "workbook", "five columns", lambda size: run_of("1001,Green tea,2.5,North,x\n")(size // 2)
    ),
    Case(
        "word", "paragraphs", run_of("It was a long quarter, and most of it needs no formatting.\n")
    ),
    Case("diagram", "a tree", tree_diagram),
]


def drawer(view: str) -> Callable[[str], str]:
    from artifacts import child, text_files
    from console.rendering import parts, sanitizer
    from console.rendering.limits import PastLimit
    from console.rendering.parts import PartContext
    from console.rendering.stream import Stream
    from console.rendering.view_selection import View
    from taskbay.demo import documents
    from taskbay.protocol.parts import TextPart

    def stream(text: str) -> str:
        arriving = Stream(TextPart(""))
        return "".join(arriving.add(text[at : at + 20]).tail for at in range(0, len(text), 20))

    def preview(text: str) -> str:
        try:
            return sanitizer.preview(text)
        except PastLimit:
            return "so it is shown as plain text"

    entries = itertools.count(1)  # A part that has been drawn is kept.

    def draw(text: str) -> str:
        asked = View(view) if view in list(View) else None
        part = TextPart(text, media_type=view if "/" in view else "")
        return parts.draw(part, PartContext(entry_id=next(entries), index=0), asked)

    def file(text: str) -> str:
        decoded = text_files.decode(text.encode("gbk"))
        return draw(decoded.text if decoded else "")

    def in_child(kind: str, make: Callable[[str], bytes]) -> Callable[[str], str]:
        made = functools.cache(make)
        return lambda text: str(child.read(kind, [made(text)])[0].keys())

    def workbook(text: str) -> bytes:
        return documents.xlsx({"Sheet": [line.split(",") for line in text.splitlines()]})

    return {
        "stream": stream,
        "preview": preview,
        "file": file,
        "workbook": in_child("office", workbook),
        "word": in_child("office", lambda text: documents.docx("Title", *text.splitlines())),
        "diagram": in_child("diagram", str.encode),
    }.get(view, draw)


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def milliseconds(draw: Callable[[str], str], text: str, times: int) -> float:
    gc.collect()
    return timeit.timeit(lambda: draw(text), timer=processor_seconds, number=times) / times * 1000


def main() -> int:
    print("| View | Input | Characters | ms | ms at ten times | Ratio | Outcome |")
    print("|---|---|--:|--:|--:|--:|---|")
    worst = 0.0
    for view, name, make in (case for case in CASES if case.view in sys.argv or len(sys.argv) == 1):
        draw, once, tenfold = drawer(view), make(SIZE), make(SIZE * 10)
        refused = "so it is shown as plain text" in draw(tenfold)
        draw(once)  # What is loaded on first use is not counted.
        runs = [(milliseconds(draw, once, 10), milliseconds(draw, tenfold, 1)) for _ in range(RUNS)]
        small, large = map(min, zip(*runs, strict=True))
        worst = max(worst, ratio := large / small)
        figures = f"{len(once):,} | {small:.1f} | {large:.1f} | {ratio:.1f}"
        print(f"| {view} | {name} | {figures} | {'limit' if refused else 'drawn'} |", flush=True)
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ.update(DJANGO_SETTINGS_MODULE="taskbay.settings", TASKBAY_DATA_DIR=directory)
        django.setup()
        sys.exit(main())
