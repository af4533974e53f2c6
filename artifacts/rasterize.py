"""A program that draws a PDF's pages. `artifacts.pdf` runs it, and it imports nothing of ours.

Forms are never set up, so PDFium has nowhere to run a document's scripts.
"""

import json
import resource
import sys
from contextlib import suppress
from pathlib import Path

LONGEST_SIDE = 1600


def main(directory: Path, most_pages: int, seconds: int, memory: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    with suppress(ValueError):  # macOS does not limit address space.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    import pypdfium2

    document = pypdfium2.PdfDocument(directory / "document.pdf")
    sizes = []
    for index in range(min(len(document), most_pages)):
        page = document[index]
        image = page.render(scale=LONGEST_SIDE / max(page.get_size())).to_pil()
        image.save(directory / f"{index}.png", compress_level=3)
        sizes.append(image.size)
        page.close()
    json.dump({"count": len(document), "sizes": sizes}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
