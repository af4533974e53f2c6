from typing import TypedDict

MAX_WORDS_LENGTH = 50_000


class Unreadable(Exception):
    """The message is for the reader."""


class Sheet(TypedDict):
    name: str
    rows: list[list[str]]
    is_cut: bool


class Result(TypedDict, total=False):
    """What the child prints, as JSON. Each size is that of a PNG file, named by its index."""

    count: int  # Of pages or sheets, whether or not they were read.
    sizes: list[tuple[int, int]]
    sheets: list[Sheet]
    html: str
    words: str
    problem: str
