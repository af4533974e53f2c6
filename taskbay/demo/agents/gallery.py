"""Sends one of every kind of content, and sends back whatever it is sent."""

import asyncio
from datetime import date

from a2a.types import Part

from taskbay.demo import documents, media
from taskbay.demo import gallery_texts as texts
from taskbay.demo.sample import Sample, Script, Turn, part


def _exhibits() -> dict[str, list[Part]]:
    log = "\n".join(f"09:{minute:02} shipped order {1000 + minute}" for minute in range(45))
    return {
        "Maths": [Part(text=texts.MATHS)],
        "Code": [Part(text=texts.CODE)],
        "A diagram": [Part(text=texts.DIAGRAM)],
        "Other scripts": [Part(text=texts.LANGUAGES)],
        "A terminal": [Part(text=texts.TERMINAL)],
        "JSON": [Part(text=texts.INVOICE, media_type="application/json")],
        "A long log": [Part(text=log)],
        "HTML": [Part(text=texts.HTML, media_type="text/html")],
        "Documents": _files(_documents()),
        "Media": [
            *_files(_media()),
            part(url="https://example.com/orders.zip", filename="orders.zip"),
        ],
    }


def _files(files: dict[str, tuple[str, bytes]]) -> list[Part]:
    return [Part(raw=raw, media_type=kind, filename=name) for name, (kind, raw) in files.items()]


def _documents() -> dict[str, tuple[str, bytes]]:
    rows = "".join(f"{1000 + n};Tea no. {n};{n % 9 + 1},50\r\n" for n in range(1, 251))
    sales: list[list[object]] = [
        ["Month", "Orders", "Revenue", "Growth"],
        [(date(2026, 1, 1), "mmm yyyy"), 1204, (14448, "$#,##0.00"), (0.125, "0.0%")],
        [(date(2026, 2, 1), "mmm yyyy"), 987, (9844.5, "$#,##0.00"), (-0.18, "0.0%")],
    ]
    stock: list[list[object]] = [["Item", "Tins"], ["Green tea", 40], ["Black tea", 75]]
    return {
        "notes.md": ("text/markdown", b"# Notes\n\n- Call the supplier\n- Count the tins\n"),
        "restock.py": ("", b"for item in stock:\n    if item.tins < 50:\n        reorder(item)\n"),
        "runs.jsonl": ("", b'{"run": 1, "ok": true}\n{"run": 2, "ok": false}\n'),
        "orders.csv": ("text/csv", f"order;item;cost\r\n{rows}".encode("utf-8-sig")),
        "茶叶.csv": ("text/csv", "名称,库存\r\n红茶,75\r\n绿茶,40\r\n".encode("gbk")),
        "sales.xlsx": ("", documents.xlsx({"Sales": sales, "Stock": stock})),
        "letter.docx": ("", documents.docx("To our supplier", "Please send 40 tins of green tea.")),
        "report.pdf": ("application/pdf", media.pdf()),
        "order-form.pdf": ("application/pdf", documents.pdf_form("Tins to order:", "40")),
    }


def _media() -> dict[str, tuple[str, bytes]]:
    return {
        "chart.png": ("image/png", media.png()),
        "chime.wav": ("audio/wav", media.wav()),
        "chime.pcm": ("audio/L16;codec=pcm;rate=8000", media.pcm()),
        "growth.webm": ("video/webm", media.webm()),
        "logo.svg": ("image/svg+xml", texts.SVG.encode()),
    }


async def respond(turn: Turn) -> None:
    received = list(turn.request.message.parts) if turn.request.message else []
    if any(not each.text or each.media_type for each in received):
        await turn.add_artifact(received, name="What you sent")
    else:
        await turn.use_tool("count_orders", {"months": 6}, {"north": 1204, "south": 987})
        await turn.stream(texts.MARKDOWN)
        for name, parts in (await asyncio.to_thread(_exhibits)).items():
            await turn.add_artifact(parts, name=name, last_chunk=True)
    await turn.complete()


SAMPLE = Sample(
    card={
        "name": "Gallery",
        "description": (
            "Shows every kind of content. Attach a file, or send Markdown or JSON, and it comes"
            " back. A scripted sample."
        ),
        "defaultInputModes": ["*/*"],
        "defaultOutputModes": ["*/*"],
        "skills": [
            {
                "id": "show",
                "name": "Show content",
                "description": "Sends text, maths, code, a diagram, data, documents and media.",
                "tags": ["content"],
                "examples": ["Show me everything"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Show me everything",),
)
