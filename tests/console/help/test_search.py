import pytest
from bs4 import BeautifulSoup

from console.help import search


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("cancel", "console"),
        ("Cancelling", "console"),
        ("export", "exports"),
        ("export a conversation", "console"),
        ("sign out", "sign-in"),
        ("log in", "sign-in"),
        ("login", "sign-in"),
        ("log out", "sign-in"),
        ("attach a file", "console"),
        ("upload", "console"),
        ("vacation", "cover"),
        ("undo an approval", "approvals"),
        ("dark mode", "console"),
        ("2FA", "sign-in"),
        ("two-person", "policies"),
        ("grant", "access"),
        ("forgotten password", "sign-in"),
        ("I forgot my password", "sign-in"),
        ("how do I invite someone?", "people"),
        ("upgrade", "upgrading"),
        ("TASKBAY_LINK_HOSTS default", "configuration"),
        ("LangGraph", "langgraph"),
    ],
)
def test_the_page_that_answers_comes_first(query, page):
    assert search.find(query)[0].page.slug == page


@pytest.mark.parametrize("query", ["xylophone", "cancel xylophone", "(*[", "\x00", "q" * 5000])
def test_a_query_that_matches_nothing_says_so(client, viewer, query):
    client.force_login(viewer)
    assert "Nothing in Help matches" in client.get("/help/", {"q": query}).text


def test_a_result_leads_to_its_section_and_marks_the_word(client, viewer):
    client.force_login(viewer)
    row = BeautifulSoup(client.get("/help/?q=cancel").text, "html.parser").select_one("main .row")
    assert row.a["href"] == "/help/console#cancel-a-task"
    assert row.mark.text.startswith("Cancel")
