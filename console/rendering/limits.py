"""How much a view takes on. Past a limit, a part is plain text with a notice and a download."""

MAX_BYTES = 1024 * 1024
MAX_HTML_BYTES = 256 * 1024
MAX_DEPTH = 64
PAGE_SIZE = 100


class PastLimit(Exception):
    """The message names the limit, as the start of a sentence for the reader."""


def check_size(text: str, limit: int = MAX_BYTES) -> None:
    if len(text) > limit or len(text.encode(errors="surrogatepass")) > limit:
        size = f"{limit // 2**20} MB" if limit >= 2**20 else f"{limit // 2**10} KB"
        raise PastLimit(f"This is larger than {size}")


def too_deep(limit: int = MAX_DEPTH) -> PastLimit:
    return PastLimit(f"This nests more than {limit} levels deep")
