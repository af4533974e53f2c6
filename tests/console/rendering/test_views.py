import pytest

from artifacts import jobs
from artifacts.models import Document
from taskbay.agents.access import give_grant
from taskbay.demo import media
from taskbay.tasks.models import Entry
from tests.console.rendering.fragments import file, soup, texts


def url_of(part):
    return part["data-url"].partition("?")[0]


def test_another_view_changes_nothing_that_is_stored(received, admin_client):
    [part] = received("# Title")
    before = list(Entry.objects.values())
    plain = soup(admin_client.get(part["data-url"] + "text").content).div
    assert texts(plain, ".plain, [data-toggle]") == ["# Title", "Format as Markdown"]
    assert plain["data-same"] == part["data-same"]
    assert list(Entry.objects.values()) == before


def test_what_does_not_exist_is_refused(received, admin_client):
    [part] = received(file(b"bytes"))
    assert admin_client.get(part["data-url"] + "movie").status_code == 400
    for rest in "9", "9" * 30, "/preview", "/text", "/pages", "/diagrams/0":
        assert admin_client.get(url_of(part) + rest).status_code == 404


def test_the_preview_is_sandboxed_twice(received, admin_client):
    [part] = received('<p style="color: red">Hi</p>')
    frame = soup(admin_client.get(f"{url_of(part)}/dialog").content).iframe
    assert not frame["sandbox"]
    response = admin_client.get(frame["src"])
    policy = set(response["Content-Security-Policy"].split("; "))
    assert {"default-src 'none'", "form-action 'none'", "sandbox"} <= policy
    assert soup(response.content).p["style"] == "color: red"


def test_details_give_the_reason_beside_the_event(received, admin_client):
    [part] = received({"text": "# Title", "mediaType": "application/json"})
    details = soup(admin_client.get(f"{url_of(part)}/details").content)
    assert texts(details, "dd") == [
        "Markdown",
        "It is declared as JSON, but it is not one complete JSON value."
        " Its content reads as Markdown.",
        "application/json",
        "Markdown",
    ]
    assert '"artifactUpdate"' in details.pre.text


def test_a_download_is_whole_and_inert(received, admin_client):
    [part] = received(text := "[" * 99 + "é")
    response = admin_client.get(f"{url_of(part)}/download")
    assert response.content == text.encode()
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"].startswith("attachment")


@pytest.mark.django_db(transaction=True)
def test_a_pdfs_pages_appear_and_have_its_access(received, admin_client, agent, viewer, client):
    [part] = received(file(media.pdf(), "report.pdf"))
    pages = part.select_one("[hx-get]")["hx-get"]
    assert admin_client.get(pages).status_code == 204
    jobs.draw_pages(Document.objects.get().pk)
    first, _ = soup(admin_client.get(pages).content)("img")
    client.force_login(viewer)
    assert [client.head(url).status_code for url in (pages, first["src"])] == [404, 404]
    give_grant(agent, viewer, "read")
    assert [client.head(url).status_code for url in (pages, first["src"])] == [200, 200]
