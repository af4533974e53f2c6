import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.rendering.stream import MAX_BLOCKS, Stream
from taskbay.protocol.parts import TextPart
from tests.console.rendering.fragments import drawn, soup, texts

PIECES = ["\n", "\n\n", "\r\n", "```", "# ", "- ", "  ", "**b**", "word", '{"', "\ud83d", "\ude00"]
PIECES += ["<think>", "</think>", "$$", "\\[", "\\]", "```md", "`", "\x1b[1m", "\x1b", "בדק "]
PIECES += ["\\begin{align}", "\\end{align}"]


def streamed(*chunks, media_type=""):
    """The blocks and the tail, applied as the page applies them."""
    stream, blocks, tail = Stream(TextPart("", media_type=media_type)), [], ""
    for chunk in chunks:
        growth = stream.add(chunk)
        blocks += growth.blocks
        tail = growth.tail if growth.blocks else tail + growth.tail
    return blocks, tail


@given(st.lists(st.sampled_from(PIECES), min_size=10, max_size=60), st.integers(1, 9))
def test_chunking_makes_no_difference(pieces, size):
    text = "".join(pieces)
    chunks = [text[at : at + size] for at in range(0, len(text), size)]
    assert streamed(*chunks) == streamed(text)


def test_finished_blocks_are_formatted_and_the_tail_is_not():
    blocks, tail = streamed("# Title\nSome **bo", "ld**\n\n```\na\n\nb\n```\nMore **te")
    html = soup("".join(blocks))
    assert texts(html, "h2, strong, code") == ["Title", "bold", "a\n\nb\n"]
    assert tail == "More **te"


def test_plain_prose_stays_as_it_was_written():
    blocks, tail = streamed("2 *3* and a_b_\n\n    indented\n\nend")
    assert soup("".join(blocks)).text + tail == "2 *3* and a_b_\n\n    indented\n\nend"
    assert not soup("".join(blocks)).select(".prose")


def test_json_html_and_code_are_never_formatted():
    for text, kind in ('{"a": "**b**",\n\n', ""), ("<p>`a`\n\n", ""), ("# a\n", "text/x-python"):
        assert streamed(text, media_type=kind) == ([], text)


def test_a_lists_further_paragraph_is_not_taken_for_code():
    blocks, _ = streamed("1. **One**\n\n    More of it\n\n")
    assert texts(soup(blocks[1]), "p") == ["More of it"]


def test_past_the_limit_of_blocks_the_rest_waits_in_the_tail():
    chunks = ["a\n\n"] * (MAX_BLOCKS + 2) + ["b"]
    blocks, tail = streamed(*chunks)
    assert (len(blocks), tail) == (MAX_BLOCKS, "a\n\na\n\nb")
    assert streamed("".join(chunks)) == (blocks, tail)


def test_streaming_text_has_no_controls():
    assert not drawn("**a**\n\nb", streaming=True, on_task_page=True).select("button, summary")


@pytest.mark.parametrize(
    "block",
    [
        "\\[\na\n\n=\n\n- b\n\\]\n\n",
        "So $$\na\n\n+ b\n$$\n\n",
        "\\begin{align}\na \\\\\n\n- b\n\\end{align}\n\n",
        "```md\n# a\n```sh\nb\n```\n\nc\n```\n",
        "<think>\na\n\n```\n</think>\n```\n\n# b\n</think>",
    ],
)
def test_what_has_gaps_within_it_is_one_block_and_is_drawn_as_it_will_be(block):
    blocks, tail = streamed(*block, "end")
    assert (soup(blocks[-1]).div.contents, tail) == (
        drawn(block).select_one(".prose").contents,
        "end",
    )


def test_an_open_formula_stays_as_it_was_written():
    assert streamed(*"\\[\na*b*c\n\n=\n\n") == ([], "\\[\na*b*c\n\n=\n\n")


def test_a_stray_delimiter_does_not_hold_up_the_rest():
    assert streamed("Price: $$\n\nIt is very **good**\n\nend")[1] == "end"


def test_reasoning_waits_in_the_tail_under_a_fold_without_its_tag():
    blocks, tail = streamed("<thi", "nk>Perhaps\n\nnot")
    assert (texts(soup("".join(blocks)), ".thinking"), tail) == (["Reasoning"], "Perhaps\n\nnot")


def test_reasoning_past_a_limit_still_gives_way_to_the_answer():
    blocks, tail = streamed("<think>", "> " * 40 + "deep</think>", "Answer")
    assert "deep" in blocks[-1]
    assert tail == "Answer"


def test_terminal_codes_are_dropped_however_they_are_split():
    blocks, tail = streamed(*"\x1b[31ma\x1b[0m\n\n\x1b]0;title\x1b\\b")
    assert soup("".join(blocks)).text + tail == "a\n\nb"


def test_plain_blocks_and_the_tail_run_in_their_own_directions():
    part = drawn("Redis هو مخزن\nIt is quick\n\nRedis هو مخزن", streaming=True)
    assert [each["dir"] for each in part.select(".plain")] == ["rtl", "ltr", "rtl"]
