"""Sends one of every kind of content, and sends back whatever it is sent."""

import asyncio

from a2a.types import Part

from taskbay.demo import media
from taskbay.demo.sample import Sample, Script, Turn, part

MARKDOWN = """\
## Orders grew in every region

Basic is **$12** and Pro is $30. The ~~old~~ new plan is in the [A2A docs](https://a2a-protocol.org).

| Region | Orders | Next step |
|:--|--:|:--|
| North | 1,204 | pack<br>ship |
| South | 987 | `restock` |

- [x] Count the orders
- [ ] Reorder tea

```python
total = sum(order.amount for order in orders)
```

![A remote chart](https://example.com/chart.png)
"""
HTML = """\
<!doctype html>
<html>
<style>
  body { padding: 1rem; border-radius: 12px; background: #eef; }
  h1 { color: #4548c9; }
</style>
<body>
  <h1>Invoice 482</h1>
  <p>Tea, <b style="color: #156c37">paid in full</b>.</p>
  <script>document.write("This never runs.")</script>
</body>
</html>
"""
INVOICE = (
    '{"invoice": 1234567890123456789, "total": 12.50, "paid": true, "note": "Ring twice.\\nThanks",'
    ' "lines": [{"item": "tea", "count": 5}]}'
)
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle r="1"/></svg>'


def _exhibits() -> dict[str, list[Part]]:
    rows = "".join(f"{1000 + n};Tea no. {n};{n % 9 + 1},50\r\n" for n in range(1, 251))
    log = "\n".join(f"09:{minute:02} shipped order {1000 + minute}" for minute in range(45))
    files = {
        "orders.csv": ("text/csv", f"order;item;cost\r\n{rows}".encode("utf-8-sig")),
        "chart.png": ("image/png", media.png()),
        "chime.wav": ("audio/wav", media.wav()),
        "growth.webm": ("video/webm", media.webm()),
        "report.pdf": ("application/pdf", media.pdf()),
        "logo.svg": ("image/svg+xml", SVG.encode()),
    }
    return {
        "JSON": [Part(text=INVOICE, media_type="application/json")],
        "A long log": [Part(text=log)],
        "HTML": [Part(text=HTML, media_type="text/html")],
        "Files": [
            *(Part(raw=raw, media_type=kind, filename=name) for name, (kind, raw) in files.items()),
            part(url="https://example.com/orders.zip", filename="orders.zip"),
        ],
    }


async def respond(turn: Turn) -> None:
    received = list(turn.request.message.parts) if turn.request.message else []
    if any(not each.text or each.media_type for each in received):
        await turn.add_artifact(received, name="What you sent")
    else:
        await turn.use_tool("count_orders", {"months": 6}, {"north": 1204, "south": 987})
        await turn.stream(MARKDOWN)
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
                "description": "Sends Markdown, JSON, CSV, HTML, an image, audio, video and a PDF.",
                "tags": ["content"],
                "examples": ["Show me everything"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Show me everything",),
)
