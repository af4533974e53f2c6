from console.common.pagination import PAGE_SIZE
from taskbay.protocol.parts import RawPart, TextPart
from taskbay.tasks import excerpts
from tests.console.pages import add_task, main_of, titles, words
from tests.inbox.work import say, served_agent
from tests.search.test_files import file
from tests.tasks.events import artifact, report, status


def files_of(subject):
    return f"/conversations/{subject.conversation_id}/files"


def test_each_file_has_its_name_size_sender_place_and_download(admin_client, agent):
    named = {"text": "a,b\n1,é", "filename": "<b>r</b>.csv"}
    data = {"data": [1], "filename": "d.json"}
    address = {"url": "https://example.com/u.pdf", "filename": "u.pdf"}
    report(agent, status("working", file("Step", "step.log")))
    task = report(agent, artifact("Unnamed", named, data, address))
    activity, _, entry = task.entries.all()
    home = task.conversation.get_absolute_url()
    assert main_of(admin_client.get(home)).select_one(".to-files")["href"] == files_of(task)

    page = admin_client.get(files_of(task))
    assert titles(page) == ["<b>r</b>.csv", "d.json", "step.log"]
    rows = main_of(page).select(".row")
    assert words(rows[0].p).startswith(f"8 bytes · {agent} · ")
    places = [entry.position, entry.position, activity.position]
    assert [row.a["href"] for row in rows] == [f"{home}#entry-{each}" for each in places]
    download = admin_client.get(rows[0].select_one("[download]")["href"])
    assert download.content.decode() == named["text"]


def test_a_file_that_a_person_sent_names_them(admin_client, admin):
    command = say(admin, served_agent(), parts=(TextPart("See"), RawPart(b"hi", filename="a.txt")))
    (row,) = main_of(admin_client.get(files_of(command))).select(".row")
    assert words(row).startswith(f"a.txt 2 bytes · {admin} · ")
    link = admin_client.get(row.select_one("[download]")["href"]).url
    assert link.startswith(command.entry.content[1].url)


def test_a_file_that_was_said_twice_or_replaced_is_listed_once(admin_client, agent):
    report(agent, artifact(file("Draft", "draft.txt")), status("working", file("Final")))
    task = report(agent, artifact(file("Final")))
    assert titles(admin_client.get(files_of(task))) == ["notes.txt"]


def test_an_empty_list_says_what_it_would_hold(admin_client, agent):
    page = admin_client.get(files_of(add_task(agent, "Nothing")))
    assert main_of(page).h2.text == "No files yet"


def test_pages_hold_each_file_once_newest_first(admin_client, agent, django_assert_max_num_queries):
    names = [f"{n}.txt" for n in range(PAGE_SIZE + 2)]
    task = report(agent, *(artifact({"text": n, "filename": n}, id=n) for n in names))
    with django_assert_max_num_queries(12):
        first = admin_client.get(files_of(task))
    second = admin_client.get(files_of(task) + main_of(first).select_one("[rel=next]")["href"])
    assert titles(first) + titles(second) == names[::-1]
    assert admin_client.get(files_of(task), {"after": "x"}).status_code == 400


def test_an_artifact_of_thousands_of_files_gives_its_first_and_a_download(admin_client, agent):
    task = report(agent, artifact(*({"text": "x", "filename": f"{n}"} for n in range(5000))))
    rows = main_of(admin_client.get(files_of(task))).select(".row")
    assert len(rows) <= excerpts.LIGHT // excerpts.PART_WEIGHT
    assert rows[-1].select_one("[download]")["href"] == task.entries.get().download_url()
