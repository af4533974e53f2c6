from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from unittest.mock import Mock, patch

from django.utils import timezone
from django.utils.safestring import SafeString

from console.common.fragments import Fragments
from console.rendering import markdown
from console.rendering.view_selection import View
from tests.console.pages import main_of
from tests.console.rendering.fragments import drawn
from tests.inbox.work import ask
from tests.tasks.events import artifact, report


def test_the_least_recently_used_make_room_and_a_huge_one_is_not_kept():
    kept, draw = Fragments(50_000), Mock(return_value=SafeString("x" * 10_000))
    for name in "abcdaea":
        kept.get(name, draw)
    assert draw.call_count == 5
    kept.get("huge", lambda: SafeString("x" * 49_000))
    for name in "cdea":
        kept.get(name, draw)
    assert draw.call_count == 5
    kept.get("b", draw)
    assert draw.call_count == 6


def test_a_finished_answer_is_formatted_once_until_it_is_replaced(admin_client, agent):
    page = report(agent, artifact("# Drawn but once", lastChunk=True)).conversation
    with patch.object(markdown, "render", wraps=markdown.render) as render:
        first, second = (main_of(admin_client.get(page.get_absolute_url())) for _ in range(2))
        assert render.call_count == 1
        assert first.select(".part") == second.select(".part")
    report(agent, artifact("# Drawn for twice", lastChunk=True))
    shown = main_of(admin_client.get(page.get_absolute_url()))
    assert shown.select_one(".prose h2").text == "Drawn for twice"


def test_equal_text_is_drawn_anew_for_another_entry_type_author_or_view():
    variants = [
        *({}, {"entry_id": 2}, {"index": 1}, {"from_user": True}, {"on_task_page": True}),
        *({"media_type": "text/x-python"}, {"asked": View.TEXT}, {"note": "A note"}),
    ]
    assert len({str(drawn("# Same", **each)) for each in variants}) == len(variants)


def test_a_kept_row_or_byline_follows_names_and_the_clock(admin_client, agent):
    paths = "/inbox", ask(agent).conversation.get_absolute_url()

    def shown():
        pages = (main_of(admin_client.get(path)) for path in paths)
        return [page.select_one(".inbox-row, .byline").text for page in pages]

    assert all("just now" in text for text in shown())
    agent.name = "<b>Renamed</b>"
    agent.save()
    assert all("<b>Renamed</b>" in text for text in shown())
    with patch.object(timezone, "now", return_value=timezone.now() + timedelta(hours=2)):
        assert all("2h ago" in text for text in shown())


def test_viewers_who_come_together_share_one_drawing():
    kept, second_drew = Fragments(50_000), Mock(return_value=SafeString("second"))

    def draw():
        others.append(pool.submit(kept.get, "a", second_drew))
        wait(others, timeout=0.2)
        return SafeString("first")

    with ThreadPoolExecutor() as pool:
        others = []
        assert [kept.get("a", draw), others[0].result()] == ["first", "first"]
